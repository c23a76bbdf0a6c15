"""A narrower SGAN for a CPU: 100 labels in all, and unlabelled candidates. Minutes on two cores.

python -m pulsar_jax.train --config=configs/sgan_quick.py
"""

from ml_collections import ConfigDict

from pulsar_jax.configs import sgan_full


def get_config() -> ConfigDict:
    config = sgan_full.get_config()
    config.update(name="sgan_quick", epochs=12, batch_size=32, checkpoint_every_s=60.0, cpu_advice="")
    config.simulation.update(labelled=70, validation=30, unlabelled=2000, test=1000, preload=True)
    for panel in (config.networks.time_phase, config.networks.freq_phase):
        panel.options.channels = (8, 16, 16, 32)
        panel.generator_channels = (16, 16, 8)
    return config
