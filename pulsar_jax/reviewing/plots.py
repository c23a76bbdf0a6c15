"""A candidate's four diagnostic plots, as numbers that take under 19 kB of the page."""

import string
from typing import Any

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.features.display import display_of, shade_limits

SHADES = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
"""An image is text, with one of these for each pixel, faintest first."""
CURVE_STEPS = 255

_SHADE_CODES = np.frombuffer(SHADES.encode(), np.uint8)


def plots_of(candidate: Candidate) -> dict[str, Any]:
    """None stands for a plot that the file cannot supply."""
    display = display_of(candidate)
    plots: dict[str, Any] = dict.fromkeys(("time_phase", "freq_phase", "dm_curve"))
    plots["profile"] = _curve(display.profile)
    if display.time_phase is not None:
        axis = {"duration_s": candidate.duration_s, "subints": len(candidate.time_phase)}
        plots["time_phase"] = _panel(display.time_phase) | axis
    if display.freq_phase is not None and display.freqs_mhz is not None:
        plots["freq_phase"] = _panel(display.freq_phase) | {"freqs_mhz": display.freqs_mhz.round(3).tolist()}
    if display.dm_curve is not None and display.dms is not None:
        plots["dm_curve"] = _curve(display.dm_curve) | {"dms": [display.dms[0], display.dms[-1]]}
    return plots


def image_of(values: np.ndarray, low: float, high: float) -> dict[str, Any]:
    shades = _SHADE_CODES[_steps(values, low, high, len(SHADES) - 1)]
    return {"rows": len(values), "shades": shades.tobytes().decode()}


def _curve(values: np.ndarray) -> dict[str, Any]:
    low, high = values.min(), values.max()
    return {
        "range": [float(f"{low:.5g}"), float(f"{high:.5g}")],
        "steps": _steps(values, low, high, CURVE_STEPS).tolist(),
    }


def _panel(panel: np.ndarray) -> dict[str, Any]:
    return image_of(panel, *shade_limits(panel))


def _steps(values: np.ndarray, low: float, high: float, top: int) -> np.ndarray:
    return np.rint(np.clip((values - low) / (high - low or 1), 0, 1) * top).astype(np.uint8)
