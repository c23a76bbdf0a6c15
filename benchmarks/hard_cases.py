"""Models on discoveries, searched synthetic data, hard synthetic cubes, and folds of lower resolution.

All of these guided the default model, so its figures are development-set figures.
"""

import dataclasses
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from helpers.real_set import load_real_set
from helpers.timing import parser_for, save_results
from sklearn.metrics import average_precision_score

import pulsar_jax
from pulsar_jax import Candidate

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/helpers"))
import cubes

Figures = dict[str, str]

_PERIOD_EDGES_MS = (0, 10, 100, 1000, np.inf)
_FALSE_POSITIVE_RATE = 0.01
_CUBES = 200


def logits_of(model: pulsar_jax.Model, candidates: Iterable[Candidate]) -> np.ndarray:
    views = [pulsar_jax.extract_features(candidate, model.recipe) for candidate in candidates]
    return model.logits(pulsar_jax.stack_views(views, model.recipe))


def share(chosen: np.ndarray) -> str:
    return f"{chosen.sum()} of {len(chosen)}"


def missed_by_period(title: str, logits: np.ndarray, candidates: list[Candidate]) -> Figures:
    ranges = np.digitize([1e3 * candidate.period_s for candidate in candidates], _PERIOD_EDGES_MS[1:])
    return {
        f"{title}, missed, period from {low} ms": share(logits[ranges == at] < 0)
        for at, low in enumerate(_PERIOD_EDGES_MS[:-1])
    }


def discoveries(model: pulsar_jax.Model) -> Figures:
    real, found = load_real_set(), list(map(pulsar_jax.read, load_real_set("discoveries").paths))
    others = logits_of(model, map(pulsar_jax.read, real.paths))[real.labels == 0]
    logits = logits_of(model, found)
    threshold = np.quantile(others, 1 - _FALSE_POSITIVE_RATE)
    return {
        "discoveries, missed": share(logits < 0),
        "discoveries, missed where 1% of real non-pulsars pass": share(logits < threshold),
        "discoveries, lowest logit": f"{logits.min():.1f}",
        **missed_by_period("discoveries", logits, found),
    }


def searched(model: pulsar_jax.Model) -> Figures:
    survey = load_real_set("searched")
    candidates = list(map(pulsar_jax.read, survey.paths))
    logits, kinds = logits_of(model, candidates), survey.column("kind")
    has_band = np.array([candidate.freq_phase is not None for candidate in candidates])
    figures = {}
    for title, chosen in (("with subbands", has_band), ("time series", ~has_band)):
        others = logits[chosen & (survey.labels == 0)]
        fundamentals = logits[chosen & (kinds == "fundamental")]
        threshold = np.quantile(others, 1 - _FALSE_POSITIVE_RATE)
        precision = average_precision_score(survey.labels[chosen], logits[chosen])
        figures |= {
            f"{title}, average precision": f"{precision:.3f}",
            f"{title}, fundamentals missed": share(fundamentals < 0),
            f"{title}, fundamentals missed where 1% of non-pulsars pass": share(fundamentals < threshold),
            f"{title}, harmonics missed": share(logits[chosen & (kinds == "harmonic")] < 0),
            f"{title}, false positives": share(others >= 0),
        }
    rows = np.flatnonzero(has_band & (kinds == "fundamental"))
    return figures | missed_by_period("fundamentals", logits[rows], [candidates[row] for row in rows])


def hard_cubes(model: pulsar_jax.Model) -> Figures:
    def logits(kind: Callable, snr_range: tuple[int, int]) -> np.ndarray:
        return logits_of(model, (sky.candidate() for sky in cubes.observations(kind, _CUBES, snr_range)))

    figures = {}
    for kind in cubes.PART_BAND_PULSARS + cubes.HIDDEN_PULSARS:
        figures[f"{kind.__name__}, S/N 40-600, missed"] = share(logits(kind, (40, 600)) < 0)
    for kind in cubes.HIDDEN_PULSARS + cubes.UNUSUAL_PULSARS:
        figures[f"{kind.__name__}, S/N 20-30, missed"] = share(logits(kind, (20, 30)) < 0)
    for kind in cubes.INTERFERENCE:
        figures[f"{kind.__name__}, passed"] = share(logits(kind, (15, 600)) >= 0)
    return figures


def in_1024_subints(candidate: Candidate) -> Candidate:
    """Each subint is split, with noise that sums to nothing."""
    panel, parts = candidate.time_phase, 1024 // len(candidate.time_phase)
    sigma = np.diff(panel).std(axis=1)[:, None, None] / np.sqrt(2 * parts)
    noise = sigma * np.random.default_rng(0).normal(size=(len(panel), parts, candidate.bins))
    finer = panel[:, None] / parts + noise - noise.mean(axis=1, keepdims=True)
    return dataclasses.replace(candidate, time_phase=finer.reshape(-1, candidate.bins))


def in_4_subbands(candidate: Candidate) -> Candidate:
    groups = np.array_split(np.arange(len(candidate.freqs_mhz)), 4)
    freq_phase = np.array([candidate.freq_phase[rows].sum(axis=0) for rows in groups])
    freqs_mhz = np.array([candidate.freqs_mhz[rows].mean() for rows in groups])
    return dataclasses.replace(candidate, freq_phase=freq_phase, freqs_mhz=freqs_mhz)


def without_subints(candidate: Candidate) -> Candidate:
    return dataclasses.replace(candidate, time_phase=candidate.profile[None])


def without_subbands(candidate: Candidate) -> Candidate:
    return dataclasses.replace(candidate, freq_phase=None)


def as_one_profile(candidate: Candidate) -> Candidate:
    return without_subints(without_subbands(candidate))


def resolutions(model: pulsar_jax.Model) -> Figures:
    real = load_real_set()
    candidates, figures = list(map(pulsar_jax.read, real.paths)), {}
    for change in (in_1024_subints, in_4_subbands, without_subints, without_subbands, as_one_profile):
        passed = logits_of(model, map(change, candidates)) >= 0
        figures[f"real {change.__name__}, missed"] = share(~passed[real.labels == 1])
        figures[f"real {change.__name__}, false positives"] = share(passed[real.labels == 0])
    return figures


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("models", nargs="*", default=["default"])
    flags = parser.parse_args()
    results = {}
    for name in flags.models:
        model = pulsar_jax.load_model(name)
        results[name] = discoveries(model) | searched(model) | hard_cubes(model) | resolutions(model)
    for title in results[flags.models[0]]:
        print(f"{title:<68}" + "".join(f"{figures[title]:>14}" for figures in results.values()))
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
