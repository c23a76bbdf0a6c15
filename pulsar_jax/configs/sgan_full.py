"""The SGAN of Balakrishnan et al. (2021) at the paper's settings. Sized for a GPU.

python -m pulsar_jax.train --config=configs/sgan_full.py
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.name = "sgan"
    config.method = "sgan"
    config.recipe = "sgan"
    config.seed = 0
    config.epochs = 400
    config.batch_size = 128  # the paper gives none
    config.validation_share = 0.2  # of the labels, when there is no --validation_data
    config.steps_per_epoch = 0  # zero means one pass over the data
    config.keep = "best_accuracy"
    config.patience = 0  # epochs without a new best before a network stops; zero means never
    config.stack = "logistic"
    config.prior_odds = 1.0
    config.checkpoint_every_s = 120.0
    config.cpu_advice = "this config is sized for a GPU and would take months here: try --config=sgan_quick"
    config.optimizer = ConfigDict({"learning_rate": 2e-4, "b1": 0.5})
    config.sgan = ConfigDict({"latent_size": 100, "flip_share": 0.05})
    config.sgan.generator_loss = "fooling"  # or the paper's two proposals: "feature_matching" and "bad"
    config.networks = ConfigDict(
        {
            "pulse_profile": _curve("pulse_profile"),
            "dm_curve": _curve("dm_curve"),
            "time_phase": _panel("time_phase"),
            "freq_phase": _panel("freq_phase"),
        }
    )
    # Used without --data. The sizes are those of the paper's dataset.
    config.simulation = ConfigDict(
        {
            "seed": 0,
            "labelled": 50_814,
            "unlabelled": 265_172,
            "validation": 12_704,
            "test": 21_173,
            "pulsar_fraction": 0.5,
            "incomplete_share": 0.0,  # time-series folds and single-subint archives
            "preload": False,  # draw everything at the start, on all cores, rather than when first needed
        }
    )
    return config


def _curve(view: str) -> dict[str, object]:
    return {
        "architecture": "sgan_discriminator",
        "options": {
            "view": view,
            "channels": (32, 64, 128),
            "dropout": (0.25, 0.0, 0.4),
            "kernel_size": 7,
            "hidden": 128,
        },
        "generator_channels": (32, 16, 32),
        "real_target": (0.9, 1.0),
        "fake_target": (0.0, 0.2),
    }


def _panel(view: str) -> dict[str, object]:
    return {
        "architecture": "sgan_discriminator",
        "options": {
            "view": view,
            "channels": (32, 64, 128, 256),
            "dropout": (0.25, 0.25, 0.4, 0.4),
            "kernel_size": 7,
            "hidden": 0,
        },
        "generator_channels": (128, 128, 128),
        "real_target": (0.7, 1.2),
        "fake_target": (0.0, 0.3),
    }
