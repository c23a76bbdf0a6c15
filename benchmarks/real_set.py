"""The real candidates under $PULSAR_JAX_DATA, which are the default model's development set."""

import csv
import dataclasses
import os
from pathlib import Path

import numpy as np


@dataclasses.dataclass(frozen=True)
class RealSet:
    """`groups` is equal for detections of one pulsar, and different for every other candidate."""

    root: Path
    names: list[str]
    labels: np.ndarray
    groups: np.ndarray

    @property
    def paths(self) -> list[Path]:
        return [self.root / "real" / name for name in self.names]


def load_real_set() -> RealSet:
    if not os.environ.get("PULSAR_JAX_DATA"):
        raise SystemExit("set PULSAR_JAX_DATA to the folder that holds real/ and expected/")
    root = Path(os.environ["PULSAR_JAX_DATA"]).resolve()
    rows = read_rows(root / "real/labels.csv")
    groups = np.unique([row["pulsar"] or row["path"] for row in rows], return_inverse=True)[1]
    return RealSet(root, [row["path"] for row in rows], np.array([int(row["label"]) for row in rows]), groups)


def read_rows(path: Path) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file))
