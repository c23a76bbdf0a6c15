"""H-CCNN alone.

python -m pulsar_jax.train --config=configs/h_ccnn.py
"""

from ml_collections import ConfigDict

from pulsar_jax.configs import ccnn


def get_config() -> ConfigDict:
    config = ccnn.get_config()
    config.name = "h_ccnn"
    del config.networks.v
    return config
