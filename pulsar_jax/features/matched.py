"""The `matched` recipe, of the default model: what matched filters see, in units of the noise.

The best Gaussian pulse is found first. Every view is then centred on it, and the parts that look
closely are stretched to its width, so that a narrow pulse and a wide one look alike. Values pass through
asinh or a logarithm, which keeps S/N without letting a bright pulsar leave the range of a faint one.
"""

import dataclasses
import functools
import math

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.dispersion import delay_s
from pulsar_jax.features.harmonics import Harmonics, gaussian_filter, orders, panel_harmonics, power, waves

# A panel's last row summarises the others.
SHAPES = {"pulse_profile": (80,), "dm_curve": (38,), "time_phase": (16 + 1, 32), "freq_phase": (32 + 1, 32)}

_WIDTHS = np.geomspace(1 / 128, 0.45, 10)  # turns
_LOG_WIDTHS = np.log(_WIDTHS)
_CLOSE_UP = np.arange(-12, 13) / 4  # pulse widths
_SWEEPS = np.array([0, -8, -4, -2, -1, -0.5, 0.5, 1, 2, 4, 8])  # pulse widths across the band
_BAND_EDGES = np.array([0, 1, 2, 3, 4, 6, 10, 16, 64])  # harmonics
_BRIGHTEST_SHARES = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24]) / 32
_ENOUGH_SUBINTS = 8


@dataclasses.dataclass(frozen=True)
class _Pulse:
    """The best Gaussian, and the filters that it sets. A filter is (points, harmonics)."""

    snr_by_width: np.ndarray
    width: float
    matched: np.ndarray
    profile_filter: np.ndarray
    row_filter: np.ndarray


def extract(candidate: Candidate) -> dict[str, np.ndarray | None]:
    time = panel_harmonics(candidate.time_phase)
    band = None if candidate.freq_phase is None else panel_harmonics(candidate.freq_phase)
    # Scatter among subints is the truest noise, as it includes whatever the whole band shares.
    best = band if band and len(time.rows) < min(_ENOUGH_SUBINTS, len(band.rows)) else time
    pulse = _find_pulse(best.total, candidate.bins)
    return {
        "pulse_profile": _profile_view(best, pulse, candidate),
        "dm_curve": _dm_view(band, pulse, candidate) if band else None,
        "time_phase": _panel_view(time, pulse, "time_phase") if len(candidate.time_phase) > 1 else None,
        "freq_phase": _panel_view(band, pulse, "freq_phase") if band else None,
    }


def _find_pulse(total: np.ndarray, bins: int) -> _Pulse:
    harmonics = len(total)
    bank, profile_turn, row_turn = _fixed_filters(harmonics)
    points = bins * math.ceil(256 / bins)  # a multiple, so that rotation by whole bins changes nothing
    spectra = np.zeros((len(bank), points // 2 + 1), np.complex64)
    spectra[:, 1 : harmonics + 1] = bank * total
    snr = np.fft.irfft(spectra, points, norm="forward") / 2
    snr_by_width = snr.max(axis=1)
    # A weighted mean over widths moves smoothly with the data, where the single best would jump.
    weights = (snr_by_width / (snr_by_width.max() + 1e-12)) ** 40 + 1e-12
    weights /= weights.sum()
    width = max(math.exp(weights @ _LOG_WIDTHS), 0.45 / harmonics)
    centring = waves(np.array((weights @ snr).argmax() / points), harmonics)
    matched, close_up = gaussian_filter(width, harmonics), waves(width * _CLOSE_UP, harmonics)
    return _Pulse(
        snr_by_width,
        width,
        matched,
        np.concatenate([close_up * gaussian_filter(width / 2, harmonics), profile_turn]) * centring,
        np.concatenate([close_up[::2] * matched, row_turn]) * centring,
    )


def _profile_view(panel: Harmonics, pulse: _Pulse, candidate: Candidate) -> np.ndarray:
    shape = (pulse.profile_filter @ panel.total).real
    facts = (
        math.log(pulse.width / 0.05),
        math.log10(min(max(candidate.period_s, 1e-3), 20) / 0.1),
        0.0 if candidate.dm is None else math.log10(min(max(candidate.dm, 0.1), 2000) / 50),
        float(candidate.dm is None),
        len(panel.rows) ** -0.5,  # how well the noise is known
    )
    strength = np.concatenate([pulse.snr_by_width, _excess_by_band(power(panel.total))])
    return np.concatenate([2 * shape / (np.abs(shape).max() + 3), np.arcsinh(strength / 3), facts])


def _panel_view(panel: Harmonics, pulse: _Pulse, name: str) -> np.ndarray:
    """Each row has the close-up, a whole turn, its likeness to the others, its power and its noise."""
    count, cells = len(panel.rows), SHAPES[name][0] - 1
    weights = pulse.matched**2 / 2  # they sum to 1
    seen = panel.rows.view(np.float32) @ pulse.row_filter.conj().view(np.float32).T
    row_power, total_power = power(panel.rows) @ weights, power(panel.total) @ weights
    likeness = (panel.rows @ (weights * panel.total.conj())).real - row_power
    likeness *= 1 / math.sqrt((total_power + 1) * (weights @ weights) / 2)

    rows = _row_averages(count, cells) @ np.column_stack([seen, likeness, row_power, panel.row_noise])
    view = np.empty(SHAPES[name], np.float32)
    view[:-1, :-2] = np.arcsinh(rows[:, :-2] * (count / math.sqrt(cells) / 2))
    view[:-1, -2:] = np.log(rows[:, -2:] * count + 0.1) / 2

    # What is left of the S/N without the brightest rows tells a steady source from a few bad rows.
    amplitude = np.sort(seen[:, len(_CLOSE_UP) // 4])
    snr = float(amplitude.sum())
    left = np.interp(count * (1 - _BRIGHTEST_SHARES), np.arange(1, count + 1), amplitude.cumsum())
    scatter = power(panel.residual).sum(axis=0)
    # Interference that drifts, or that dedispersion has tilted, is coherent from row to row.
    drift = np.abs((panel.residual[1:] * panel.residual[:-1].conj()).sum(axis=0)) / (scatter + 1e-3)
    steadiness = snr / math.sqrt(
        max(count * float(amplitude @ amplitude) - snr**2, 0) / max(count - 1, 1) + 0.1
    )
    view[-1] = np.concatenate(
        [
            np.arcsinh(np.array([*left, snr, steadiness]) / 3),
            2 * left / (abs(snr) + 3),
            np.log(_bands(len(scatter))[1] @ (scatter - 1) + 1.1),
            (2 * drift[0], 2 * drift @ weights, math.log(scatter @ weights + 0.1), count**-0.5),
        ]
    )
    return view


def _dm_view(band: Harmonics, pulse: _Pulse, candidate: Candidate) -> np.ndarray:
    """The matched power at DMs a few pulse widths to either side, at half the DM, and at DM 0."""
    assert candidate.freqs_mhz is not None and candidate.dm is not None
    delays = delay_s(1.0, candidate.freqs_mhz) / candidate.period_s
    sweep = candidate.dm * delays[0]
    lean = delays[band.live] / delays[0]
    used = int((pulse.matched > 0.1 * pulse.matched[0]).sum())
    trials = waves(np.append(pulse.width * _SWEEPS, -sweep / 2)[:, None] * lean, used)
    at_zero = power((waves(-sweep * lean, len(band.total)) * band.rows).sum(axis=0))
    weights = pulse.matched[:used] ** 2
    weights /= np.sqrt(weights @ weights)
    near = power(np.einsum("tsk,sk->tk", trials, band.rows[:, :used]))
    excess = np.append(near @ weights, at_zero[:used] @ weights) - weights.sum()
    sweep = min(max(sweep, 1e-4), 100)
    return np.concatenate(
        [
            np.arcsinh(np.concatenate([excess, _excess_by_band(at_zero), excess[0] - excess[-2:]]) / 5) / 2,
            2 * excess / (excess.max() + 5 + max(0, -excess.max())),
            (math.log10(sweep / pulse.width), math.log10(sweep)),
        ]
    )


def _excess_by_band(powers: np.ndarray) -> np.ndarray:
    """In standard deviations of noise, so zero is expected whether or not a band was sampled."""
    return _bands(len(powers))[0] @ (powers - 1)


@functools.cache
def _bands(harmonics: int) -> tuple[np.ndarray, np.ndarray]:
    """(bands, harmonics): sums that keep unit noise, and means."""
    members = (orders(harmonics) > _BAND_EDGES[:-1, None]) & (orders(harmonics) <= _BAND_EDGES[1:, None])
    sizes = np.maximum(members.sum(axis=1, keepdims=True), 1)
    return members / np.sqrt(sizes), members / sizes


@functools.cache
def _fixed_filters(harmonics: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gaussians of each width, and a whole turn at 32 and at 16 points."""

    def turn(points: int) -> np.ndarray:
        return waves(np.arange(points) / points - 0.5, harmonics) * gaussian_filter(1.2 / points, harmonics)

    return np.stack([gaussian_filter(width, harmonics) for width in _WIDTHS]), turn(32), turn(16)


@functools.lru_cache(maxsize=512)
def _row_averages(rows: int, cells: int) -> np.ndarray:
    """(cells, rows): how much of each equal cell each row covers."""
    edges = np.arange(cells + 1)[:, None] * rows / cells
    return (np.diff(np.clip(edges - np.arange(rows), 0, 1), axis=0) * cells / rows).astype(np.float32)
