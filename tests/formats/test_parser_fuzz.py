"""Damaged files give a candidate with finite features or a CandidateError, and nothing else.

For a longer run, set PULSAR_JAX_FUZZ_ROUNDS.
"""

import gzip
import io
import os
import random
import re
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from fold_writers import (
    WRITERS,
    chebyshev_table,
    polyco_table,
    pulsar,
    write_npz,
    write_pfd,
    write_psrfits,
    write_timer,
)

from pulsar_jax import CandidateError, extract_features, read
from pulsar_jax.features import RECIPE_NAMES

ROUNDS = int(os.environ.get("PULSAR_JAX_FUZZ_ROUNDS", "400"))
INTEGERS = (0, 1, -1, 2, 3, 4, 5, 6, 255, 2**14, 2**16, 2**22, 2**31 - 1, -(2**31))
FLOATS = (0.0, -1.0, 1.0, 1e-300, 5e-324, 1e-38, 1e-5, 1e5, 3e38, 1e160, 1e308, np.inf, -np.inf, np.nan)
WORDS = (b"", b"0", b"1", b"-1", b"*", b"nan", b"inf", b"1e308", b"1e-320", b"0.5", b"9" * 18, b"'", b"()")


def with_predictor(table):
    return lambda path, fold: write_psrfits(path, fold, "AABB", tables=[table], columns={"PERIOD": None})


def psrchive_s_own(path, _):
    path.write_bytes((Path(__file__).parent / "psrchive_files/dedispersed_stokes_psrfits.ar").read_bytes())
    return path


SEEDS = WRITERS | {
    "old.pfd": lambda path, fold: write_pfd(path, fold, ">", position=None, names=("a.fil", "PSR_1")),
    "series.pfd": lambda path, _: write_pfd(path, pulsar(3, 1, 8)),
    "polyco.ar": with_predictor(polyco_table([(0, 20, [0, 0.1, 0.01]), (60, 20, [0, 0.1, 0.01])])),
    "tempo2.ar": with_predictor(chebyshev_table([(0, 600, lambda t: 20 * t)])),
    "psrchive.ar": psrchive_s_own,
    "early.ar2": lambda path, fold: write_timer(path, fold, "AABBCRCI", early=True),
    "deflated.npz": lambda path, fold: write_npz(path, fold, np.savez_compressed),
}


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        at = rng.randrange(len(data) + 1)
        at = rng.choice((at, at % 512, len(data) - at % 512, at % 1400)) % (len(data) + 1)
        kind, order = rng.randrange(12), rng.choice("<>")
        if kind == 0:
            del data[at : at + rng.choice((1, 32, 2880, len(data)))]
        elif kind == 1:
            data[at:at] = rng.randbytes(rng.choice((1, 8, 32)))
        elif kind < 4:
            _overwrite(data, at, rng.randbytes(rng.choice((1, 1, 2, 16))))
        elif kind < 6:
            _overwrite(data, at & ~3, struct.pack(f"{order}i", rng.choice(INTEGERS)))
        elif kind < 9:
            with np.errstate(over="ignore"):
                value = np.array(rng.choice(FLOATS)).astype(order + rng.choice(("f4", "f8", "f8")))
            _overwrite(data, at & rng.choice((~0, ~3, ~7)), value.tobytes())
        elif numbers := list(re.finditer(rb"[='>(,\dES] *-?\d[\d.e+-]*", data)):
            start, end = rng.choice(numbers).span()
            data[start + 1 : end] = rng.choice(WORDS).rjust(end - start - 1)
    return bytes(data)


def _overwrite(data, at, new):
    data[at : at + len(new)] = new[: len(data) - at]


def mutate_inside(data, rng):
    """Checksums stop most damage to a container, so its content is damaged too."""
    if data.startswith(b"\x1f\x8b"):
        return gzip.compress(mutate(gzip.decompress(data), rng), 1)
    if not data.startswith(b"PK"):
        return mutate(data, rng)
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(result, "w") as new:
        victim = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, mutate(old.read(name), rng) if name == victim else old.read(name))
    return result.getvalue()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SEEDS)
def test_mutated_files(tmp_path, name):
    path = SEEDS[name](tmp_path / name, pulsar(3, 4, 8))
    original, refused = path.read_bytes(), 0
    read(path)
    for attempt in range(ROUNDS):
        rng = random.Random(f"{name} {attempt}")
        path.write_bytes(rng.choice((mutate, mutate_inside))(original, rng))
        try:
            views = extract_features(read(path), RECIPE_NAMES[attempt % len(RECIPE_NAMES)])
        except CandidateError:
            refused += 1
        else:
            assert all(view is None or np.isfinite(view).all() for view in views.values()), attempt
    assert 0 < refused < ROUNDS
