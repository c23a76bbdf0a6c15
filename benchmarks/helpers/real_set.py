"""The labelled candidates under $PULSAR_JAX_DATA, which are the default model's development sets."""

import csv
import dataclasses
import os
from pathlib import Path

import numpy as np


@dataclasses.dataclass(frozen=True)
class RealSet:
    """`groups` is equal for detections of one pulsar, and different for every other candidate."""

    root: Path
    folder: str
    rows: list[dict[str, str]]
    labels: np.ndarray
    groups: np.ndarray

    @property
    def names(self) -> list[str]:
        return [row["path"] for row in self.rows]

    @property
    def paths(self) -> list[Path]:
        return [self.root / self.folder / name for name in self.names]

    def column(self, name: str) -> np.ndarray:
        return np.array([row[name] for row in self.rows])


def load_real_set(folder: str = "real") -> RealSet:
    """`folder` is real, discoveries or searched."""
    if not os.environ.get("PULSAR_JAX_DATA"):
        raise SystemExit("set PULSAR_JAX_DATA to the folder that holds real/ and expected/")
    root = Path(os.environ["PULSAR_JAX_DATA"]).resolve()
    rows = read_rows(root / folder / "labels.csv")
    groups = np.unique([row["pulsar"] or row["path"] for row in rows], return_inverse=True)[1]
    return RealSet(root, folder, rows, np.array([int(row["label"]) for row in rows]), groups)


def read_rows(path: Path) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file))
