"""Times the simulator on all cores, alone and with the default model's features."""

import dataclasses

import numpy as np
from helpers.timing import parser_for, save_results, time_side_by_side

from pulsar_jax.datasets.simulated import SimulatedSurvey
from pulsar_jax.runtime.workers import map_in_order
from pulsar_jax.simulation import simulate


def draw_block(start: int) -> None:
    for index in range(start, start + 100):
        simulate(0, index, index % 2 == 0)


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--count", type=int, default=10_000)
    flags = parser.parse_args()
    calls = {
        "candidates": lambda: list(map_in_order(draw_block, range(0, flags.count, 100), parallel=True)),
        "with features": lambda: SimulatedSurvey(0, [flags.count], 0.5, "weighted").draw(
            np.arange(flags.count)
        ),
    }
    timings = time_side_by_side(calls, repeats=2)
    for name, timing in timings.items():
        print(f"{name:<16}{timing.describe(flags.count)}")
    save_results(
        flags.output, {"count": flags.count} | {name: dataclasses.asdict(t) for name, t in timings.items()}
    )


if __name__ == "__main__":
    main()
