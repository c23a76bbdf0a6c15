"""Config files and overrides, and what a workdir makes of a config that has changed."""

import json
import shutil

import pytest
from commands import run

from pulsar_jax import InputError
from pulsar_jax.training.config_file import load_config
from pulsar_jax.training.workdir import Workdir


def config_file(tmp_path, line):
    path = tmp_path / "mine.py"
    path.write_text(
        "from pulsar_jax.configs import smoke\n"
        f"def get_config():\n    config = smoke.get_config()\n    {line}\n    return config\n"
    )
    return str(path)


def with_stored(workdir, change):
    stored = json.loads((workdir / "run.json").read_text())
    change(stored)
    (workdir / "run.json").write_text(json.dumps(stored))
    return Workdir(workdir)


def test_any_field_can_be_overridden():
    overrides = {"optimizer.learning_rate": "1", "networks.dm_curve.options.channels": "(4,8,8)", "name": "7"}
    config = load_config("sgan_full", overrides | {"simulation.preload": "true", "made_up_share": "0.5"})
    assert (config.optimizer.learning_rate, config.name, config.made_up_share) == (1, "7", 0.5)
    assert config.simulation.preload is True
    assert config.networks["dm_curve"].options["channels"] == [4, 8, 8]


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("smoke", {"epoch": "3"}, "did you mean epochs"),
        ("smoke", {"epochs": "many"}, "should be a value like 2"),
        ("smoke", {"epochs": "0"}, "config.epochs is 0: it should be greater than or equal to 1"),
        ("smoke", {"keep": "first"}, "'best_accuracy', 'best_loss' or 'last'"),
        ("smoke", {"networks.dm_curve.options.dropout": "(2,)"}, "outside 0 to 0.99"),
        ("smok", {}, "neither a file nor a shipped config"),
    ],
)
def test_mistaken_overrides_are_named(name, overrides, message):
    with pytest.raises(InputError, match=message):
        load_config(name, overrides)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("config.epoch = 3", "no field epoch; did you mean epochs?"),
        ("config.epoch = 3; del config.epochs", "no field epoch; did you mean epochs?"),
        ("config.optimizer.learningrate = 1.0", "did you mean optimizer.learning_rate?"),
        ("config.simulation.labeled = 5", "did you mean simulation.labelled?"),
        ("config.networks.dm_curve.real_targets = (1, 1)", "did you mean networks.dm_curve.real_target?"),
        ("config.networks.dm_curve.options.kernelsize = 3", "did you mean kernel_size?"),
        ("del config.batch_size", "needs a field batch_size"),
        ("del config.networks", "needs a recipe and networks"),
        ("config.optimizer.weight_decay = 0.1", "sgan takes neither"),
        ("1 / 0", "mine.py gives no config: ZeroDivisionError"),
    ],
)
def test_a_mistake_in_a_file_is_one_line(line, message, tmp_path):
    arguments = f"--config={config_file(tmp_path, line)}", f"--workdir={tmp_path}/run"
    (printed,) = run("train", *arguments, status=1).stderr.splitlines()
    assert message in printed and not (tmp_path / "run").exists()


def test_changing_the_method_trains_or_says_why_not(tmp_path):
    changed = run("train", "--config=smoke", "--config.method=supervised", f"--workdir={tmp_path}/a")
    assert "16 candidates" in changed.stdout
    refused = run("train", "--config=default", "--config.method=sgan", f"--workdir={tmp_path}/b", status=1)
    assert "to be an sgan_discriminator" in refused.stderr


def test_a_workdir_outlives_new_fields_and_new_advice(smoke, tmp_path):
    def as_an_earlier_release_wrote_it(stored):
        del stored["config"]["adapt"], stored["config"]["optimizer"]["weight_decay"]
        stored["config"].update(cpu_advice="other words", epoch=3)

    workdir = with_stored(shutil.copytree(smoke, tmp_path / "run"), as_an_earlier_release_wrote_it)
    assert "training finished" in run("train", "--config=smoke", f"--workdir={workdir.path}").stderr
    with pytest.raises(InputError, match=r"adapt\.noise=0\.2, not 0\.5.*--config=.*run\.json"):
        workdir.check_config(load_config("smoke", {"adapt.noise": "0.5"}))
    workdir.check_config(load_config(str(workdir.path / "run.json"), {}))


@pytest.mark.parametrize(("version", "message"), [(2, "needs a newer"), (0, "damaged"), ("1", "damaged")])
def test_only_a_newer_format_is_called_newer(version, message, smoke, tmp_path):
    shutil.copy(smoke / "run.json", tmp_path)
    workdir = with_stored(tmp_path, lambda stored: stored.update(format_version=version))
    with pytest.raises(InputError, match=message):
        workdir.check_config(load_config("smoke", {}))
