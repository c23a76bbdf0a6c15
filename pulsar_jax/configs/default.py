"""Rebuilds the default model, from simulation alone.

python -m pulsar_jax.train --config=configs/default.py
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.name = "pulsar_jax"
    config.method = "supervised"
    config.recipe = "weighted"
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
    options = {"hidden": (384, 256, 192), "dropout": 0.05}
    config.networks = ConfigDict({"all_views": {"architecture": "summary_net", "options": options}})
    config.simulation = ConfigDict(
        {
            "seed": 0,
            "labelled": 3_000_000,
            "unlabelled": 0,
            "validation": 30_000,
            "test": 30_000,
            "pulsar_fraction": 0.4,
            "incomplete_share": 0.25,  # folds with few or no subbands or subints
            "preload": True,
        }
    )
    return config
