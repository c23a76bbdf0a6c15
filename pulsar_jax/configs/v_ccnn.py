"""V-CCNN alone.

python -m pulsar_jax.train --config=configs/v_ccnn.py
"""

from ml_collections import ConfigDict

from pulsar_jax.configs import ccnn


def get_config() -> ConfigDict:
    config = ccnn.get_config()
    config.name = "v_ccnn"
    del config.networks.h
    return config
