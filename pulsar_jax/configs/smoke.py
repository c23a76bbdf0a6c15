"""All four views through every stage of training, too small to learn anything. Under 25 seconds.

python -m pulsar_jax.train --config=configs/smoke.py
"""

from ml_collections import ConfigDict

from pulsar_jax.configs import sgan_quick


def get_config() -> ConfigDict:
    config = sgan_quick.get_config()
    config.update(name="smoke", epochs=2, batch_size=8)
    config.simulation.update(labelled=16, validation=8, unlabelled=16, test=16)
    for curve in (config.networks.pulse_profile, config.networks.dm_curve):
        curve.options.update(channels=(4,), dropout=(0.25,), kernel_size=3, hidden=0)
        curve.generator_channels = (8,)
    for panel in (config.networks.time_phase, config.networks.freq_phase):
        panel.options.update(channels=(4, 4), dropout=(0.0, 0.25), kernel_size=5)
        panel.generator_channels = (4, 4)
    return config
