"""Small surveys whose scores are chosen, and the pages that they make."""

import csv
import json
import re
from pathlib import Path

import numpy as np

from pulsar_jax.reviewing.job import Review, review_to_file
from pulsar_jax.runtime.files import TEXT

CATALOGUE = "PSRJ J1000-4000\nRAJ 10:00:00.0\nDECJ -40:00:00\nP0 0.2500000\nDM 80.0\n@---\n"
KNOWN = {"period_s": 0.25, "dm": 80, "ra_deg": 150, "dec_deg": -40}


def fields(seed, height=1.0, rows=16, bins=64, **changes):
    """A pulse at phase 0.2 in unit noise, with a period and DM of its own."""
    rng = np.random.default_rng(seed)
    pulse = height * np.exp(-0.5 * ((np.arange(bins) / bins - 0.2) / 0.02) ** 2)
    time_phase, freq_phase = pulse + rng.standard_normal((2, rows, bins))
    facts = {"period_s": rng.uniform(0.01, 1), "dm": rng.uniform(10, 500), "duration_s": 600}
    panels = {"time_phase": time_phase, "freq_phase": freq_phase, "freqs_mhz": np.linspace(300, 400, rows)}
    return {name: value for name, value in (panels | facts | changes).items() if value is not None}


def write_candidates(candidates, scores_file="scores.csv", logits=None):
    """Files and their scores, which fall in the order given unless there are `logits`."""
    logits = np.linspace(5, -5, len(candidates)) if logits is None else logits
    with open(scores_file, "w", **TEXT) as file:
        table = csv.writer(file)
        table.writerow(["path", "score", "logit", "period_ms", "dm", "model"])
        for (name, values), logit in zip(candidates.items(), logits, strict=True):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            np.savez(name, **values)
            score = 1 / (1 + np.exp(-logit))
            table.writerow([name, score, logit, 1e3 * values["period_s"], values.get("dm"), "by-hand"])


def numbered(count, first_seed=0):
    return {f"c{number}.npz": fields(first_seed + number) for number in range(count)}


def build(*files, output="review.html", pick="best", count=1000, catalogue=None, labels=(), skip=()):
    review_to_file(Review(files or ["scores.csv"], output, pick, count, catalogue, labels, skip, "default"))
    return data_of(output)


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', Path(page).read_text("utf-8"))[1])
