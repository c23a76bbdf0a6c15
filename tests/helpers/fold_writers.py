"""A synthetic pulsar, and a writer for each format that shares no code with the readers."""

import dataclasses
import gzip
import struct

import numpy as np
from astropy.io import fits

RA_TEXT, DEC_TEXT, RA_DEG, DEC_DEG = "05:34:30.0", "-00:30:36.0", 83.625, -0.51
START_MJD = 60000


@dataclasses.dataclass
class Fold:
    aligned: np.ndarray  # (subints, subbands, bins), dedispersed
    freqs_mhz: np.ndarray
    period_s: float = 0.05
    dm: float = 60.0
    subint_s: float = 10.0

    @property
    def duration_s(self):
        return self.subint_s * len(self.aligned)

    @property
    def time_phase(self):
        return self.aligned.sum(axis=1)

    @property
    def freq_phase(self):
        return self.aligned.sum(axis=0)

    def dispersed(self):
        delays = self.dm / 2.41e-4 * (self.freqs_mhz**-2 - self.freqs_mhz.max() ** -2)
        shifts = np.rint(delays / self.period_s * self.aligned.shape[2]).astype(int)
        return np.stack([np.roll(self.aligned[:, i], shift, -1) for i, shift in enumerate(shifts)], axis=1)

    def falling(self):
        return dataclasses.replace(self, aligned=self.aligned[:, ::-1], freqs_mhz=self.freqs_mhz[::-1])

    def with_values(self, where, value):
        aligned = self.aligned.copy()
        aligned[where] = value
        return dataclasses.replace(self, aligned=aligned)


def pulsar(subints=12, subbands=8, bins=64, seed=0):
    """It brightens with time and fades with frequency, so that a reversed axis shows."""
    pulse = np.exp(-0.5 * ((np.arange(bins) / bins - 0.3) / 0.025) ** 2)
    brightness = np.outer(np.linspace(1, 4, subints), np.linspace(3, 1, subbands))
    noise = np.random.default_rng(seed).normal(size=(subints, subbands, bins))
    freqs_mhz = 1200 + 400 * (np.arange(subbands) + 0.5) / subbands
    return Fold(100 + brightness[..., None] * pulse + noise, freqs_mhz)


def assert_panels(candidate, fold, tolerance=2e-3):
    """`fold` must have rising frequencies."""
    np.testing.assert_allclose(candidate.time_phase, fold.time_phase, rtol=0, atol=tolerance)
    np.testing.assert_allclose(candidate.freq_phase, fold.freq_phase, rtol=0, atol=tolerance)
    np.testing.assert_allclose(candidate.freqs_mhz, fold.freqs_mhz)


def write_pfd(
    path,
    fold,
    order="<",
    position=(RA_TEXT, DEC_TEXT),
    names=("beam.fil", "Cand_1"),
    drift_bins=0,
    searched=True,
    barycentric=False,
    doppler=0.0,
):
    """With `drift_bins`, the fold's period is off by that many bins a subint."""
    seen = dataclasses.replace(fold, freqs_mhz=fold.freqs_mhz * (1 + doppler))
    subints, subbands, bins = fold.aligned.shape
    fold_hz = 1 / fold.period_s - drift_bins / bins / fold.subint_s
    cube = dataclasses.replace(seen, period_s=1 / fold_hz).dispersed()
    cube = np.stack([np.roll(subint, -drift_bins * i, -1) for i, subint in enumerate(cube)])
    channel_mhz, dt = 400 / subbands / 4, 1e-3
    half_span = 3 * fold.period_s * fold.freqs_mhz[0] ** 2 * 2.41e-4
    dms = [0, 2 * half_span] if subbands > 1 else [fold.dm]
    statistics = np.zeros((subints, subbands, 7))
    statistics[..., 0] = fold.subint_s / dt

    def pack(layout, *values):
        return struct.pack(order + layout, *values)

    parts = [pack("12i", len(dms), 1, 1, subbands, subints, bins, 4 * subbands, 1, 1, 1, 1, 1)]
    parts += [pack("i", len(name)) + name.encode() for name in (*names, "Parkes", "/null")]
    parts += [text.encode().ljust(16, b"\0") for text in position or ()]
    lowest = fold.freqs_mhz[0] - 3 * channel_mhz
    header_doppler = 0.0 if names[1].startswith("PSR_") else doppler
    parts += [pack("9d", dt, 0, 1, START_MJD, 0, header_doppler, lowest, channel_mhz, fold.dm)]
    best, other = (fold.period_s, fold.period_s * 1.0001) if searched else (0, 0)
    for power, first in ((0, other if barycentric else best), (0, best if barycentric else other)):
        parts += [pack("2f3d", power, 0, first, 0, 0)]
    parts += [pack("2f3d", barycentric, 0, fold_hz, 0, 0), bytes(56)]
    parts += [np.asarray(a, order + "f8").tobytes() for a in (dms, [best], [0], cube, statistics)]
    path.write_bytes(b"".join(parts))
    return path


def _polarisations(intensity, state):
    """(subints, pols, subbands, bins). Strong polarised noise shows up any wrong combination."""
    q, u, v = 5 * np.random.default_rng(1).normal(size=(3, *intensity.shape))
    products = [(intensity + q) / 2, (intensity - q) / 2, u, v]
    pols = {"AABB": products[:2], "AABBCRCI": products, "IQUV": [intensity, q, u, v]}
    return np.stack(pols.get(state, [intensity]), axis=1)


def _quantise(values, axis=-1):
    """Levels from 0 to 65534, their step, and the value of level 0."""
    low = values.min(axis, keepdims=True)
    step = np.ptp(values, axis, keepdims=True) / 65534
    return np.nan_to_num(np.rint((values - low) / np.where(step > 0, step, 1))), step, low


def fits_table(name, **columns):
    """Each column is a (FITS type, array with one row per table row) pair."""
    made = []
    for key, (code, values) in columns.items():
        if not code.endswith("A"):
            values = np.reshape(values, (len(values), -1))
            code = f"{values.shape[1]}{code}"
        made.append(fits.Column(key, code, array=values))
    return fits.BinTableHDU.from_columns(made, name=name)


def write_psrfits(
    path,
    fold,
    state="INTEN",
    dedispersed=False,
    weights=1.0,
    tables=(),
    history=True,
    primary=(),
    header=(),
    columns=(),
):
    """`primary`, `header` and `columns` override the defaults. None leaves one out."""
    values = _polarisations(fold.aligned if dedispersed else fold.dispersed(), state)
    subints, pols, subbands, bins = values.shape
    levels, step, low = _quantise(values)
    each = np.ones(subints)
    subint_columns = {
        "TSUBINT": ("D", fold.subint_s * each),
        "OFFS_SUB": ("D", fold.subint_s * (np.arange(subints) + 0.5)),
        "PERIOD": ("D", fold.period_s * each),
        "DAT_FREQ": ("D", np.outer(each, fold.freqs_mhz)),
        "DAT_WTS": ("E", weights * np.ones((subints, subbands))),
        "DAT_OFFS": ("E", low + 32767 * step),
        "DAT_SCL": ("E", step),
        "DATA": ("I", (levels - 32767).astype(np.int16)),
    }
    subint = fits_table("SUBINT", **_overridden(subint_columns, columns))
    subint_cards = {"POL_TYPE": state, "NPOL": pols, "NCHAN": subbands, "NBIN": bins, "NSBLK": 1}
    subint.header.update(_overridden(subint_cards | {"CHAN_BW": "*", "DM": fold.dm}, header))
    first = fits.PrimaryHDU()
    primary_cards = {"FITSTYPE": "PSRFITS", "OBS_MODE": "PSR", "OBSFREQ": "*", "RA": RA_TEXT, "DEC": DEC_TEXT}
    start = {"STT_IMJD": START_MJD, "STT_SMJD": 0, "STT_OFFS": 0.0}
    first.header.update(_overridden(primary_cards | start, primary))
    steps = [0, dedispersed] if history else []
    log = fits.BinTableHDU.from_columns([fits.Column("DEDISP", "1I", array=steps)], name="HISTORY")
    fits.HDUList([first, log, *tables, subint]).writeto(path, overwrite=True)
    return path


def _overridden(defaults, changes):
    return {key: value for key, value in (defaults | dict(changes)).items() if value is not None}


def polyco_table(sets):
    """From (minutes after the start, frequency in Hz, coefficients) triples."""
    minutes, hz, coefficients = zip(*sets, strict=True)
    return fits_table(
        "POLYCO",
        NCOEF=("I", [len(terms) for terms in coefficients]),
        REF_MJD=("D", START_MJD + np.array(minutes) / 1440),
        REF_F0=("D", hz),
        COEFF=("D", [[*terms, *[np.nan] * (15 - len(terms))] for terms in coefficients]),
    )


def chebyshev_table(segments):
    """From (first second, last second, phase in turns as a function of seconds) triples."""
    lines = [f"ChebyModelSet {len(segments)} segments"]
    for first, last, phase in segments:
        series = np.polynomial.Chebyshev.interpolate(phase, 5, (first, last)).coef
        lines += ["ChebyModel BEGIN", "PSRNAME J0534-0030", "SITENAME PARKES"]
        lines += [f"TIME_RANGE {START_MJD + first / 86400!r} {START_MJD + last / 86400!r}"]
        lines += ["FREQ_RANGE 1200 1600", "DISPERSION_CONSTANT -5e6", "NCOEFF_TIME 6", "NCOEFF_FREQ 4"]
        for order, value in enumerate(series):
            lines += [f"COEFFS {value * (2 if order else 4):.17g} 0 0", " 0"]
        lines += ["ChebyModel END"]
    return fits_table("T2PREDICT", PREDICT=("128A", lines))


def write_timer(path, fold, state="INTEN", dedispersed=False, weights=1.0, early=False, backend=b""):
    values = _polarisations(fold.aligned if dedispersed else fold.dispersed(), state)
    subints, pols, subbands, bins = values.shape
    weights = weights * np.ones((subints, subbands))
    ephemeris = b"PSRJ J0534-0030\n"
    bandwidth = 400 if fold.freqs_mhz[0] <= fold.freqs_mhz[-1] else -400
    header = bytearray(1024)
    for offset, layout, *fields in (
        (104, "di", 0.25, START_MJD),
        (136, "8s", b"05"),
        (160, "2d", np.radians(RA_DEG), np.radians(DEC_DEG)),
        (184, "df", fold.period_s, fold.dm),
        (208, "iff", bins, 0, fold.subint_s),
        (232, "i", subints),
        (248, "i", subbands),
        (264, "16s", b"PARKES"),
        (300, "i", len(ephemeris)),
        (336, "2d", 1400, bandwidth),
        (364, "i", {"INTEN": 0, "AABB": 1, "AABBCRCI": 2, "IQUV": 6}[state]),
        (620, "2i", 1024, 0x10 * dedispersed),
        (684, "i", not early),
        (820, "8sI", b"baseband" if backend else b"unknown", len(backend)),
    ):
        struct.pack_into(">" + layout, header, offset, *fields)
    parts = [header, backend, ephemeris]
    for index, (subint, subint_weights) in enumerate(zip(values, weights, strict=True)):
        timing = (1.0, 0) if early else (1.1, fold.subint_s)
        day_fraction = 0.25 + (index + 0.5) * fold.subint_s / 86400
        parts += [struct.pack(">12xid8xd16xf12xd48x", START_MJD, day_fraction, fold.period_s, *timing)]
        if early:
            levels, step, low = _quantise(subint, axis=None)
            parts += [struct.pack(">2f", step.item(), low.item()), levels.astype(">u2").tobytes()]
            continue
        parts += [bytes(4 * subbands * (1 + 2 * pols))]
        for pol, subband in np.ndindex(pols, subbands):
            levels, step, low = _quantise(subint[pol, subband])
            labels = fold.freqs_mhz[subband], bins, pol, subint_weights[subband]
            parts += [struct.pack(">fiifff", *labels, 1 / (step.item() or 1), low.item())]
            parts += [levels.astype(">u2").tobytes()]
    path.write_bytes(b"".join(parts))
    return path


def phcx_text(fold, pdmp_first=False, name="FFT-pdmpd"):
    def panel(tag, values):
        values = values - values.min(axis=1, keepdims=True)
        levels = np.rint(255 * values / (values.max() or 1)).astype(np.uint8)
        rows, bins = levels.shape
        return f"<{tag} nBins='{bins}' nSub='{rows}'>\n{levels.tobytes().hex(chr(10), -40).upper()}\t</{tag}>"

    def section(name, fold):
        return (
            f"<Section name='{name}'><BestValues><TopoPeriod units='seconds'>{fold.period_s}</TopoPeriod>"
            f"<BaryPeriod>{fold.period_s * 1.0001}</BaryPeriod><Dm>{fold.dm}</Dm></BestValues>"
            f"{panel('SubIntegrations', fold.time_phase)}{panel('SubBands', fold.freq_phase)}</Section>"
        )

    sections = [section("FFT", Fold(-fold.aligned, fold.freqs_mhz, 1.0, 1.0)), section(name, fold)]
    bandwidth = 400 if fold.freqs_mhz[0] <= fold.freqs_mhz[-1] else -400
    return (
        f"<?xml version='1.0'?>\n<phcf><head><Coordinate><RA>{RA_DEG}</RA><Dec>{DEC_DEG}</Dec></Coordinate>"
        f"<CentreFreq>1400</CentreFreq><BandWidth>{bandwidth}</BandWidth>"
        f"<ObservationLength>{fold.duration_s}</ObservationLength></head>"
        f"{''.join(sections[::-1] if pdmp_first else sections)}</phcf>"
    )


def write_phcx(path, fold, **options):
    path.write_text(phcx_text(fold, **options))
    return path


def write_phcx_gz(path, fold):
    path.write_bytes(gzip.compress(phcx_text(fold).encode(), mtime=0))
    return path


def write_npz(path, fold, save=np.savez, **changes):
    names = ("time_phase", "freq_phase", "freqs_mhz", "period_s", "dm", "duration_s")
    arrays = {name: getattr(fold, name) for name in names} | {"ra_deg": RA_DEG, "dec_deg": DEC_DEG}
    with path.open("wb") as file:
        save(file, **_overridden(arrays, changes))
    return path


# By the name that such a file would have.
WRITERS = {
    "fold.pfd": write_pfd,
    "fold.ar": write_psrfits,
    "fold.ar2": write_timer,
    "fold.phcx": write_phcx,
    "fold.phcx.gz": write_phcx_gz,
    "fold.npz": write_npz,
}
