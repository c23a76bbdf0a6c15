"""What runs on a GPU, checked without one: its branches on CPU devices, and its lowering for CUDA."""

import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from accelerator import as_on_an_accelerator
from commands import cpu_devices, run_process
from workdirs import flat

import pulsar_jax
from pulsar_jax import InputError
from pulsar_jax.datasets.simulated import SimulatedSurvey
from pulsar_jax.features import example_batch
from pulsar_jax.model import chunks, placement
from pulsar_jax.model.ensemble import build_ensemble, equal_shares
from pulsar_jax.model.metadata import find_model
from pulsar_jax.runtime import devices, slurm
from pulsar_jax.training import dispatch
from pulsar_jax.training.batches import LABEL
from pulsar_jax.training.config_file import load_config
from pulsar_jax.training.methods import build_methods

ROLES = ("labelled", "unlabelled", "real", "simulated")


def shapes_of(tree):
    return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), tree)


def for_cuda(function, *arguments):
    return jax.export.export(function, platforms=["cuda"])(*arguments).mlir_module()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ccnn", "smoke", "supervised"])
def test_values_and_gradients_are_the_cpus(name):
    config = load_config(name, {})
    views = SimulatedSurvey(0, [2], 0.5, config.recipe).views(np.arange(2))
    rng = np.random.default_rng(0)
    networks = build_ensemble(config.network_specs).networks
    params = {
        key: jax.tree.map(
            lambda leaf: rng.normal(0, np.prod(leaf.shape[:-1] or 100) ** -0.5, leaf.shape).astype(
                np.float32
            ),
            {"params": jax.eval_shape(network.init, jax.random.key(0), views)["params"]},
        )
        for key, network in networks.items()
    }

    def results():
        def total(params):
            logits = [network.apply(params[key], views, np.uint32(1)) for key, network in networks.items()]
            return sum(logits).sum(), logits

        with jax.default_matmul_precision("highest"):
            return [flat(each) for each in jax.jit(jax.grad(total, has_aux=True))(params)]

    expected = results()
    with as_on_an_accelerator():
        for actual, wanted in zip(results(), expected, strict=True):
            np.testing.assert_allclose(actual, wanted, rtol=0, atol=1e-3 * np.abs(wanted).max())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("default", {}),
        ("default", {"method": "adapt"}),
        ("ccnn", {}),
        ("supervised", {}),
        ("sgan_full", {}),
        ("sgan_full", {"sgan.generator_loss": "bad"}),
    ],
)
def test_scoring_and_training_lower_for_cuda(name, overrides):
    config, key = load_config(name, overrides), jax.random.key(0)
    ensemble = build_ensemble(config.network_specs)
    views = {view: np.repeat(values, 64, axis=0) for view, values in example_batch(config.recipe).items()}
    table = views | {LABEL: np.zeros(64, np.int32)}
    rows = dict.fromkeys(ROLES, np.zeros((32, config.batch_size // 2), np.int32))
    with as_on_an_accelerator():
        params = {}
        for network, method in build_methods(config, ensemble.networks, 100).items():
            state = jax.eval_shape(method.init, key)
            params[network] = {"params": state.params}
            steps = for_cuda(dispatch._jitted(method), state, method.columns(table), rows, key, 0, 32)
            assert "stablehlo.while" in steps
        variables = {"networks": params, "stack": equal_shares(params)}
        scoring = for_cuda(chunks._in_chunks, ensemble, variables, shapes_of(views))
    products = [
        line
        for line in scoring.splitlines()
        if "stablehlo.dot_general" in line or "stablehlo.convolution" in line
    ]
    assert products and all("HIGHEST" in line for line in products)
    assert ("stablehlo.convolution" in scoring) == (name != "default")


@pytest.mark.slow
def test_an_accelerator_scores_a_block_of_files_without_padding_it(monkeypatch):
    model = pulsar_jax.load_model()
    views = SimulatedSurvey(0, [300], 0.5, model.recipe).views(np.arange(300))
    expected, split, sizes = model.logits(views), devices.split_batches, []

    def recording(batches, local):
        sizes.append(batches["dm_curve"].shape[:2])
        return split(batches, local)

    monkeypatch.setattr(devices, "split_batches", recording)
    with as_on_an_accelerator():
        for count in (128, 300):
            logits = model.logits({name: values[:count] for name, values in views.items()})
            np.testing.assert_allclose(logits, expected[:count], atol=1e-4)
    assert sizes == [(1, 128), (1, 1024)]


@pytest.mark.slow
def test_views_on_one_of_two_devices_are_shared_between_them():
    code = """
import jax, numpy as np, pulsar_jax
from pulsar_jax.datasets.simulated import SimulatedSurvey
from pulsar_jax.model import chunks
model = pulsar_jax.load_model()
for count in (70, 71):
    views = SimulatedSurvey(0, [count], 0.5, model.recipe).views(np.arange(count))
    logits = model.logits_on_device(jax.device_put(views, jax.devices()[1]))
    np.testing.assert_allclose(logits, model.logits(views), atol=1e-4)
compiled = chunks._in_chunks.lower(model._ensemble, model._variables, views).compile().as_text()
assert "f32[36,384]" in compiled and "f32[72,384]" not in compiled
"""
    subprocess.run([sys.executable, "-c", code], env=os.environ | cpu_devices(2), check=True)


def test_only_a_large_job_for_a_convolutional_model_wants_an_accelerator(monkeypatch):
    smoke = Path(__file__).parents[1] / "fixtures/release_0_1_0/workdir_on_files"
    wishes = []
    monkeypatch.setattr(
        devices, "configure_scoring", lambda worth_an_accelerator: wishes.append(worth_an_accelerator)
    )
    for model, count in (("default", 10**7), (smoke, 100), (smoke, 10**5)):
        placement.configure_for(find_model(model)[1], count)
    assert wishes == [False, False, True]


def test_scoring_claims_no_memory_and_keeps_autotuning(monkeypatch):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"]})
    devices.configure_scoring()
    assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false" and "XLA_FLAGS" not in os.environ
    devices.configure_training()
    assert os.environ["XLA_FLAGS"] == "--xla_gpu_deterministic_ops=true"


@pytest.mark.skipif(devices._has_gpu(), reason="with a GPU, a plugin's failure is worth seeing")
def test_a_node_without_a_gpu_prints_nothing_of_the_cuda_plugin(survey, tmp_path):
    (tmp_path / "jax_plugins").mkdir()
    (tmp_path / "jax_plugins/mock_cuda.py").write_text(
        f"def initialize():\n    open({str(tmp_path / 'tried')!r}, 'w')\n    raise OSError('cuInit')"
    )
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    result = run_process("score", survey, "--output=-", env={"PYTHONPATH": path})
    assert (tmp_path / "tried").exists() and result.stderr == "scored 40 of 40 candidates\n"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"CUDA_VISIBLE_DEVICES": "0,1,2,3", "SLURM_STEP_TASKS_PER_NODE": "4(x2)"}, "1"),
        ({"CUDA_VISIBLE_DEVICES": "0,1,2,3", "SLURM_STEP_TASKS_PER_NODE": "4,2"}, "2,3"),
        (
            {"CUDA_VISIBLE_DEVICES": "0,1,2,3", "SLURM_STEP_TASKS_PER_NODE": "1(x2)", "SLURM_LOCALID": "0"},
            "all",
        ),
        ({"CUDA_VISIBLE_DEVICES": "3", "SLURM_STEP_TASKS_PER_NODE": "4(x2)"}, "all"),
        (
            {"CUDA_VISIBLE_DEVICES": "2,3", "SLURM_STEP_TASKS_PER_NODE": "2(x2)", "SLURM_GPUS_PER_TASK": "2"},
            "all",
        ),
        ({"SLURM_STEP_TASKS_PER_NODE": "4(x2)"}, "1"),
    ],
)
def test_each_slurm_task_takes_its_own_gpus(variables, expected):
    assert slurm.own_gpus({"SLURM_LOCALID": "1", "SLURM_NODEID": "1"} | variables) == expected


def test_gpus_that_do_not_divide_are_refused():
    with pytest.raises(InputError, match="3 tasks cannot share this node's 4 GPUs"):
        slurm.own_gpus({"SLURM_LOCALID": "0", "SLURM_NTASKS": "3", "CUDA_VISIBLE_DEVICES": "0,1,2,3"})
