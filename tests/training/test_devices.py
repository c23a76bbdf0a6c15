"""Training across processes, and the paths that an accelerator takes, on the CPU."""

import socket

import jax
import numpy as np
import pytest
from commands import run, start, wait_until
from workdirs import flat, parameters, with_only

import pulsar_jax
from pulsar_jax import InputError
from pulsar_jax.datasets.simulated import SimulatedSurvey
from pulsar_jax.datasets.splits import Sources, load_splits
from pulsar_jax.runtime import devices
from pulsar_jax.training.config_file import load_config
from pulsar_jax.training.trainer import Trainer
from pulsar_jax.training.workdir import Workdir

CONFIG = """
from pulsar_jax.configs import smoke

def get_config():
    config = smoke.get_config()
    config.update(epochs=4, checkpoint_every_s=0.0)
    del config.networks.time_phase, config.networks.freq_phase, config.networks.dm_curve
    return config
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def from_flags(*arguments):
    place = [f"--coordinator=127.0.0.1:{free_port()}", "--processes=2"]
    return [start("train", *arguments, *place, f"--process_id={number}") for number in range(2)]


def from_slurm(*arguments):
    job = {"SLURM_JOB_ID": "1", "SLURM_STEP_NODELIST": "127.0.0.1", "SLURM_NTASKS": "2", "SLURM_LOCALID": "0"}
    job["JAX_COORDINATOR_PORT"] = str(free_port())
    return [start("train", *arguments, "--distributed", env=job | {"SLURM_PROCID": rank}) for rank in "01"]


@pytest.mark.slow
def test_two_processes_survive_a_kill_and_agree_with_one(tmp_path):
    (tmp_path / "one_view.py").write_text(CONFIG)
    config, shared = f"--config={tmp_path}/one_view.py", Workdir(tmp_path / "two")
    first, second = from_flags(config, f"--workdir={shared.path}")
    wait_until(lambda: shared.latest_step() >= 2, first)
    second.kill()
    second.communicate()
    message = first.communicate(timeout=200)[1]
    assert first.returncode and "another process" in message and "Traceback" not in message, message
    assert shared.latest_step() < 16

    for process in from_slurm(config, f"--workdir={shared.path}"):
        message = process.communicate(timeout=200)[1]
        assert not process.returncode and "resuming from step" in message, message
    run("train", config, f"--workdir={tmp_path}/one")
    np.testing.assert_allclose(parameters(shared.path), parameters(tmp_path / "one"), rtol=0, atol=2e-4)


def test_distributed_outside_slurm_names_the_flags():
    assert "--coordinator" in run("train", "--config=smoke", "--distributed", status=1).stderr


def test_data_on_the_device_and_long_stretches_change_nothing(monkeypatch):
    config = with_only(load_config("smoke", {"steps_per_epoch": "7"}), "dm_curve")
    splits = load_splits(Sources(), config.data, ())

    def train(steps, room):
        monkeypatch.setattr(devices, "steps_per_dispatch", lambda: steps)
        monkeypatch.setattr(devices, "room_for_data", lambda: room)
        trainer = Trainer(config, splits)
        state, ends = trainer.first_state(), [0]
        while trainer.active(state):
            state = trainer.advance(state)
            ends.append(state.step)
        return ends, flat(state.arrays)

    (_, singly), (ends, in_stretches) = train(1, 0), train(4, 2**30)
    assert ends == [0, 4, 7, 11, 14]
    np.testing.assert_allclose(in_stretches, singly, rtol=1e-5, atol=1e-6)


def test_scoring_on_the_device_and_in_bfloat16(smoke):
    for name in ("default", smoke):
        model = pulsar_jax.load_model(name)
        views = SimulatedSurvey(0, [70], 0.5, model.recipe).views(np.arange(70))
        logits = model.logits(views)
        np.testing.assert_allclose(model.logits_on_device(jax.device_put(views)), logits, atol=1e-4)
        reduced = pulsar_jax.load_model(name, "bfloat16").logits(views)
        assert 0 < np.abs(reduced - logits).max() < 0.1 * np.ptp(logits)
    with pytest.raises(InputError, match="recipe needs"):
        model.logits_on_device({"dm_curve": views["dm_curve"]})
