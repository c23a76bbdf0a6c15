"""Times the paper's SGAN beside the same network and weights in Keras, and the default model, from views.

Keras comes with `pip install ".[benchmark]"`. Without it, only this package is timed.
"""

import dataclasses
import functools
import importlib.util
from collections.abc import Callable

import numpy as np
from subjects import simulated_views, untrained_model
from timing import parser_for, save_results, seconds, time_side_by_side

from pulsar_jax import load_model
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
    sgan, default = untrained_model("sgan_full"), load_model("default")
    views, default_views = (simulated_views(model.recipe, flags.count) for model in (sgan, default))
    calls = {"SGAN": functools.partial(sgan.logits, views)}
    if importlib.util.find_spec("keras"):
        import keras_peers

        batch, scorer = at_best_batch(keras_peers.scorer(sgan), simulated_views(sgan.recipe, 256))
        calls[f"SGAN in Keras, batch {batch}"] = functools.partial(scorer, views)
    peer = list(calls)[-1]
    calls["default model"] = functools.partial(default.logits, default_views)

    timings = time_side_by_side(calls, flags.repeats)
    difference = float(np.abs(calls[peer]() - calls["SGAN"]()).max())
    if difference > 1e-3:
        raise SystemExit(f"{peer} disagrees with the SGAN here by {difference:g} in the logit")
    for name, timing in timings.items():
        print(
            f"{name:<26}{timing.describe(flags.count):<36}{timings[peer].median / timing.median:6.1f}x   "
            f"first call {timing.first_call - timing.median:+.1f} s"
        )
    print(f"Speeds are against {peer}, whose logits are within {difference:.0e} of the SGAN's.")
    results = {name: dataclasses.asdict(timing) for name, timing in timings.items()}
    results |= {"candidates": flags.count, "logit_difference": difference}
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
