"""The supervised baseline of Balakrishnan et al. (2021, section 4.1). Sized for a GPU.

python -m pulsar_jax.train --config=configs/supervised.py
"""

from ml_collections import ConfigDict

from pulsar_jax.configs import sgan_full


def get_config() -> ConfigDict:
    config = sgan_full.get_config()
    panel = config.networks.time_phase.options.to_dict() | {"kernel_size": 3}
    del config.sgan, config.networks, config.optimizer
    config.update(name="supervised", method="supervised", epochs=1000)
    config.cpu_advice = "this config is sized for a GPU: set --config.epochs and --config.simulation.labelled"
    config.optimizer = ConfigDict({"learning_rate": 1e-3, "weight_decay": 0.0, "cosine_decay": False})
    config.networks = ConfigDict()
    for view in ("pulse_profile", "dm_curve"):
        config.networks[view] = {
            "architecture": "perceptron",
            "options": {"view": view, "hidden": (64, 32, 16)},
        }
    for view in ("time_phase", "freq_phase"):
        config.networks[view] = {"architecture": "sgan_discriminator", "options": panel | {"view": view}}
    config.simulation.unlabelled = 0
    return config
