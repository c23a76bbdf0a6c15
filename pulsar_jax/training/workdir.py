"""A training run's directory: its identity, checkpoints and log."""

import contextlib
import dataclasses
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pulsar_jax.datasets.signatures import same_fingerprints
from pulsar_jax.errors import InputError
from pulsar_jax.model import checkpoint
from pulsar_jax.model.metadata import WORKDIR_MODEL
from pulsar_jax.runtime.files import atomic_open, lock, write_json
from pulsar_jax.runtime.versions import check_format_version
from pulsar_jax.training.config import Config
from pulsar_jax.training.config_file import as_plain, flatten, from_stored
from pulsar_jax.training.state import RunState

FORMAT_VERSION = 1
_RUN_FILE = "run.json"
_LOCK_FILE = ".lock"
# These cannot change a result.
_FREE_FIELDS = {"checkpoint_every_s", "cpu_advice", "simulation.preload"}


@dataclasses.dataclass(frozen=True)
class _StoredRun:
    config: Config
    data: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Workdir:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / WORKDIR_MODEL

    def with_stored_split(self, config: Config) -> Config:
        """A run that release 0.1.0 began goes on with the split that it has trained on."""
        stored = self._stored_run()
        if stored is None or stored.config.split != "by_signature":
            return config
        return dataclasses.replace(config, split=stored.config.split)

    def check_config(self, config: Config) -> None:
        """Refuses a directory that holds anything but this config's run."""
        stored = self._stored_run()
        if stored is None:
            if self.path.exists() and any(not path.name.startswith(".") for path in self.path.iterdir()):
                raise self._refusal("files that are not a training run")
            return
        before = dict(flatten(as_plain(stored.config)))
        now = dict(flatten(as_plain(config)))
        for field in sorted((before.keys() | now.keys()) - _FREE_FIELDS):
            if before.get(field) != now.get(field):
                raise self._refusal(
                    f"a run with {field}={before.get(field)}, not {now.get(field)}",
                    f", or go on with it by --config={self.path / _RUN_FILE}",
                )

    @contextlib.contextmanager
    def claim(self, config: Config, data: Mapping[str, Any]) -> Iterator[None]:
        """Holds the directory for this run alone."""
        self.path.mkdir(parents=True, exist_ok=True)
        with open(self.path / _LOCK_FILE, "a") as file:
            lock(file, self.path)
            self.check_config(config)
            stored = self._stored_run()
            if stored is None:
                run = {"format_version": FORMAT_VERSION, "config": as_plain(config), "data": data}
                write_json(self.path / _RUN_FILE, run)
            elif not _same_files(stored.data, data):
                raise self._refusal("a run on other data or labels")
            yield

    def began_on(self, data: Mapping[str, Any]) -> bool:
        """False for a run that began on an earlier release's simulated survey."""
        stored = self._stored_run()
        return stored is None or same_fingerprints(stored.data["fingerprint"], data["fingerprint"])

    def save(self, state: RunState) -> None:
        """The log goes first: a restore cuts it back to its checkpoint."""
        with atomic_open(self._log) as file:
            file.writelines(json.dumps(record) + "\n" for record in state.history)
        latest = self._checkpoint(state.step)
        checkpoint.save_tree(latest, state.arrays)
        for stale in latest.parent.iterdir():
            if stale != latest:
                shutil.rmtree(stale)

    def latest_step(self) -> int:
        """Zero before the first checkpoint."""
        names = (path.name for path in self.path.glob("checkpoints/*"))
        return max((int(name) for name in names if name.isdigit()), default=0)

    def restore(self, step: int, like: RunState) -> RunState:
        try:
            records = map(json.loads, self._log.read_text().splitlines())
            history = tuple(record for record in records if record["step"] <= step)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self._log} is damaged: {error}") from None
        arrays = checkpoint.restore_tree(self._checkpoint(step), like.arrays)
        return RunState(**arrays, step=step, history=history)

    @property
    def _log(self) -> Path:
        return self.path / "metrics.jsonl"

    def _checkpoint(self, step: int) -> Path:
        return self.path / "checkpoints" / str(step)

    def _stored_run(self) -> _StoredRun | None:
        path = self.path / _RUN_FILE
        if not path.exists():
            return None
        try:
            run = json.loads(path.read_text())
            check_format_version(path, "workdir", run["format_version"], FORMAT_VERSION)
            return _StoredRun(from_stored(run["config"]), run["data"])
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged: {' '.join(str(error).split())}") from None

    def _refusal(self, contents: str, alternative: str = "") -> InputError:
        return InputError(f"{self.path} holds {contents}: choose another --workdir{alternative}")


def _same_files(stored: Mapping[str, Any], given: Mapping[str, Any]) -> bool:
    """Simulated parts may differ, since the simulator changes between releases."""
    if (stored["simulated"], stored["counts"]) != (given["simulated"], given["counts"]):
        return False
    return same_fingerprints(_file_fingerprints(stored), _file_fingerprints(given))


def _file_fingerprints(data: Mapping[str, Any]) -> np.ndarray:
    """Zero for a simulated part. Those all share one fingerprint, and the first part is among them."""
    fingerprints = np.array(data["fingerprint"])
    is_simulated = data["simulated"] & (fingerprints == fingerprints[0]).all(axis=1, keepdims=True)
    return np.where(is_simulated, 0, fingerprints)
