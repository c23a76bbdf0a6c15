"""Tiny candidate files whose periods and DMs a test chooses."""

from pathlib import Path

import numpy as np
import pytest

CATALOGUE = "PSRJ J1000-4000\nRAJ 10:00:00.0\nDECJ -40:00:00\nF0 4.0000000\nDM 80.0\n@---\n"


def write_candidate(path, period_s=0.25, seed=0, height=0.0):
    """At the DM and position of CATALOGUE's pulsar, whose period is the default."""
    panels = np.random.default_rng(seed).normal(size=(2, 16, 64))
    panels[:, :, 20:23] += height
    band = {"freq_phase": panels[1], "freqs_mhz": np.linspace(1200, 1500, 16), "dm": 80}
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        np.savez(file, time_phase=panels[0], period_s=period_s, ra_deg=150, dec_deg=-40, **band)


def contents(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def to_rounding(rows):
    """Equal to the same rows from other batches, whose features differ in their last bits."""

    def cell(name, text):
        return _Near(text) if text and name in ("score", "logit") else text

    return [{name: cell(name, text) for name, text in row.items()} for row in rows]


class _Near(str):
    def __eq__(self, other):
        return float(other) == pytest.approx(float(self), abs=2e-4)
