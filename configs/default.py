"""Rebuilds the default model, from simulation alone.

python -m pulsar_jax.train --config=configs/default.py
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.name = "pulsar_jax"
    config.method = "supervised"
    config.recipe = "matched"
    config.seed = 0
    config.epochs = 8
    config.batch_size = 256
    config.validation_share = 0.2
    config.steps_per_epoch = 0
    config.keep = "last"
    config.patience = 0
    config.stack = "logistic"  # on one network, this calibrates it
    config.prior_odds = 0.1  # pulsars are rare, so a score of 0.5 takes evidence of ten to one
    config.checkpoint_every_s = 120.0
    config.cpu_advice = ""
    config.optimizer = ConfigDict({"learning_rate": 3e-3, "weight_decay": 0.1, "cosine_decay": True})
    options = {"row_channels": (48, 48, 64), "hidden": (192, 128), "dropout": 0.1}
    config.networks = ConfigDict({"all_views": {"architecture": "row_net", "options": options}})
    config.simulation = ConfigDict(
        {
            "seed": 0,
            "labelled": 600_000,
            "unlabelled": 0,
            "validation": 10_000,
            "test": 10_000,
            "pulsar_fraction": 0.4,
            "incomplete_share": 0.15,  # time-series folds and single-subint archives
            "preload": True,
        }
    )
    return config
