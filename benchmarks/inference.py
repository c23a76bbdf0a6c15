"""Times the paper's SGAN, from views to scores, beside the same network and weights in Keras.

Keras comes with `pip install ".[benchmark]"`. Without it, only this package is timed.
"""

import dataclasses
import functools
import importlib.util
from collections.abc import Callable

import numpy as np
from subjects import simulated_views, untrained_model
from timing import parser_for, save_results, seconds, time_side_by_side

from pulsar_jax.features import Batch

_PEER_BATCHES = (16, 32, 64, 128, 256)


def in_batches(function: Callable[[Batch], object], size: int, views: Batch) -> np.ndarray:
    starts = range(0, len(views["pulse_profile"]), size)
    return np.concatenate(
        [function({name: each[at : at + size] for name, each in views.items()}) for at in starts]
    )


def at_best_batch(
    function: Callable[[Batch], object], views: Batch
) -> tuple[int, Callable[[Batch], np.ndarray]]:
    def cost(size: int) -> float:
        return min(seconds(lambda: in_batches(function, size, views)) for _ in range(3))

    best = min(_PEER_BATCHES, key=cost)
    return best, functools.partial(in_batches, function, best)


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--count", type=int, default=1024, help="candidates in each timed call")
    parser.add_argument("--repeats", type=int, default=7)
    flags = parser.parse_args()
    model = untrained_model("sgan_full")
    views = simulated_views(model.recipe, flags.count)
    scorers = {"pulsar_jax": model.logits}
    if importlib.util.find_spec("keras"):
        import keras_peers

        batch, scorer = at_best_batch(keras_peers.scorer(model), simulated_views(model.recipe, 256))
        scorers[f"Keras, batch {batch}"] = scorer

    timings = time_side_by_side(
        {name: functools.partial(f, views) for name, f in scorers.items()}, flags.repeats
    )
    ours, results = model.logits(views), {}
    for name, timing in timings.items():
        difference = float(np.abs(scorers[name](views) - ours).max())
        if difference > 1e-3:
            raise SystemExit(f"{name} disagrees with pulsar_jax by {difference:g} in the logit")
        ratio = timing.median / timings["pulsar_jax"].median
        print(
            f"{name:<18}{timing.describe(flags.count)}  time x{ratio:.2f}  "
            f"first call {timing.first_call - timing.median:+.1f} s  logits differ by {difference:.0e}"
        )
        results[name] = {**dataclasses.asdict(timing), "candidates": flags.count, "difference": difference}
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
