"""Writes a simulated survey as .pfd files and labels."""

import contextlib
import csv
import functools
from pathlib import Path

from pulsar_jax import simulation
from pulsar_jax.errors import InputError
from pulsar_jax.formats.pfd_writer import pfd_bytes
from pulsar_jax.runtime.files import TEXT, atomic_directory
from pulsar_jax.runtime.progress import progress
from pulsar_jax.runtime.workers import map_in_order

MAX_COUNT = 10**7


def write_survey(directory: Path, count: int, seed: int, pulsar_fraction: float) -> None:
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"the count is {count}, outside the limit of 1 to {MAX_COUNT}")
    if seed < 0 or not 0 <= pulsar_fraction <= 1:
        raise InputError("the seed must not be negative, and the pulsar fraction must lie from 0 to 1")
    blocks = (range(start, min(start + 64, count)) for start in range(0, count, 64))
    with atomic_directory(directory) as unfinished:
        write = functools.partial(_write_candidates, unfinished, seed, pulsar_fraction)
        with (
            contextlib.closing(map_in_order(write, blocks, parallel=count > 256)) as written,
            open(unfinished / "labels.csv", "w", **TEXT) as file,
            progress("simulating", count) as bar,
        ):
            labels = csv.writer(file, lineterminator="\n")
            labels.writerow(["path", "label", "kind", "true_snr"])
            for rows in written:
                labels.writerows(rows)
                bar.update(len(rows))


def _write_candidates(
    directory: Path, seed: int, pulsar_fraction: float, indices: range
) -> list[list[object]]:
    rows = []
    for index in indices:
        simulated = simulation.simulate(seed, index, bool(simulation.is_pulsar(index, pulsar_fraction)))
        name, truth = f"simulated_{seed}_{index:07d}.pfd", simulated.truth
        (directory / name).write_bytes(
            pfd_bytes(simulated.candidate, simulated.cube(), telescope="Simulated")
        )
        rows.append([name, truth.label, truth.kind, f"{truth.snr:.1f}"])
    return rows
