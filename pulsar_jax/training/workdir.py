"""A training run's directory: its identity, checkpoints and log."""

import contextlib
import dataclasses
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pulsar_jax import checkpoint
from pulsar_jax.data.signatures import same_fingerprints
from pulsar_jax.errors import InputError
from pulsar_jax.model_metadata import WORKDIR_MODEL
from pulsar_jax.output import atomic_open, lock, write_json
from pulsar_jax.training.config import Config, flatten

FORMAT_VERSION = 1
_RUN_FILE = "run.json"
_LOCK_FILE = ".lock"
_FREE_FIELDS = ("checkpoint_every_s", "simulation.preload")  # they cannot change a result


@dataclasses.dataclass(frozen=True)
class Workdir:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / WORKDIR_MODEL

    def check_config(self, config: Config) -> None:
        """Refuses a directory that holds anything but this config's run."""
        if stored := self._stored_run():
            before, now = dict(flatten(stored["config"])), dict(flatten(config))
            for field in sorted((before.keys() | now.keys()) - set(_FREE_FIELDS)):
                if before.get(field) != now.get(field):
                    raise self._refusal(f"a run with {field}={before.get(field)}, not {now.get(field)}")
        elif self.path.exists() and any(not path.name.startswith(".") for path in self.path.iterdir()):
            raise self._refusal("files that are not a training run")

    @contextlib.contextmanager
    def claim(self, config: Config, data: Mapping[str, Any]) -> Iterator[None]:
        """Holds the directory for this run alone."""
        self.path.mkdir(parents=True, exist_ok=True)
        with open(self.path / _LOCK_FILE, "a") as file:
            lock(file, self.path)
            self.check_config(config)
            if not (stored := self._stored_run()):
                run = {"format_version": FORMAT_VERSION, "config": config, "data": data}
                write_json(self.path / _RUN_FILE, run)
            elif not _same_files(stored["data"], data):
                raise self._refusal("a run on other data or labels")
            yield

    def began_on(self, data: Mapping[str, Any]) -> bool:
        """False for a run that began on an earlier release's simulated survey."""
        stored = self._stored_run()
        return not stored or same_fingerprints(stored["data"]["fingerprint"], data["fingerprint"])

    def save(self, step: int, state: Any, history: list[dict[str, Any]]) -> None:
        """The log goes first: a restore cuts it back to its checkpoint."""
        with atomic_open(self.path / "metrics.jsonl") as file:
            file.writelines(json.dumps(record) + "\n" for record in history)
        latest = self.path / "checkpoints" / str(step)
        checkpoint.save_tree(latest, state)
        for stale in latest.parent.iterdir():
            if stale != latest:
                shutil.rmtree(stale)

    def latest_step(self) -> int:
        """Zero before the first checkpoint."""
        return max(
            (int(path.name) for path in self.path.glob("checkpoints/*") if path.name.isdigit()), default=0
        )

    def restore(self, step: int, like: Any) -> tuple[Any, list[dict[str, Any]]]:
        log = self.path / "metrics.jsonl"
        try:
            history = [
                record for record in map(json.loads, log.read_text().splitlines()) if record["step"] <= step
            ]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{log} is damaged: {error}") from None
        return checkpoint.restore_tree(self.path / "checkpoints" / str(step), like), history

    def _stored_run(self) -> dict[str, Any] | None:
        if not (path := self.path / _RUN_FILE).exists():
            return None
        try:
            run = json.loads(path.read_text())
            version = run["format_version"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged: {error}") from None
        if version != FORMAT_VERSION:
            raise InputError(f"{path}: workdir format {version} needs a newer pulsar_jax")
        return run

    def _refusal(self, contents: str) -> InputError:
        return InputError(f"{self.path} holds {contents}: choose another --workdir")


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
