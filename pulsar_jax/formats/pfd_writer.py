"""Writes a cube as the .pfd that prepfold would have made of it."""

import struct

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.dispersion import delay_s, prepfold_dm_half_span, rotate_left, whole_bins
from pulsar_jax.formats import pfd_layout as layout

_SAMPLE_S = 64e-6
_EPOCH_MJD = 60000.0
_LEVEL = 100.0  # a sample's mean, in units of its noise


def pfd_bytes(candidate: Candidate, cube: np.ndarray, telescope: str) -> bytes:
    """`cube` is (subints, subbands, bins), dedispersed, in evenly spaced subbands."""
    subints, subbands, bins = cube.shape
    freqs_mhz, period_s, dm = candidate.freqs_mhz, candidate.period_s, candidate.dm
    if freqs_mhz is None or dm is None or candidate.duration_s is None:
        raise ValueError("a .pfd needs the candidate's band, DM and duration")
    trials = np.linspace(-1, 1, 2 * bins + 1)
    grids = (
        dm + prepfold_dm_half_span(period_s, freqs_mhz) * trials,
        period_s * (1 + period_s / candidate.duration_s * trials),
        2 * (period_s / candidate.duration_s) ** 2 * trials,
    )
    counts = np.array((*map(len, grids), subbands, subints, bins, subbands, 1, 2, 1, 1, 1), layout.COUNTS)
    names = (b"simulated.fil", b"%.2fms_Cand" % (1e3 * period_s), telescope.encode(), b"/null")

    scalars = np.zeros((), layout.SCALARS)
    scalars[["dt", "end", "tepoch", "bestdm"]] = (_SAMPLE_S, 1.0, _EPOCH_MJD, dm)
    scalars[["lofreq", "chan_wid"]] = (freqs_mhz[0], (freqs_mhz[-1] - freqs_mhz[0]) / (subbands - 1))
    scalars["topo"]["terms"][0], scalars["fold"]["terms"][0] = period_s, 1 / period_s

    samples = round(candidate.duration_s / subints / _SAMPLE_S)
    per_bin = samples / bins
    dispersed = rotate_left(
        cube.astype(np.float64) * np.sqrt(per_bin * subints * subbands) + _LEVEL * per_bin,
        -whole_bins(delay_s(dm, freqs_mhz) / period_s, bins),
    )
    statistics = np.tile([samples, _LEVEL, 1.0, bins, _LEVEL * per_bin, per_bin, 1.0], subints * subbands)
    return b"".join(
        [
            counts.tobytes(),
            *(struct.pack("<i", len(name)) + name for name in names),
            struct.pack("16s16s", b"Unknown", b"Unknown"),
            scalars.tobytes(),
            *(values.astype("<f8").tobytes() for values in (*grids, dispersed, statistics)),
        ]
    )
