"""H-CCNN and V-CCNN of Zeng et al. (2020), trained side by side. The score is the mean of the two.

python -m pulsar_jax.train --config=configs/ccnn.py
"""

from ml_collections import ConfigDict

from pulsar_jax.configs import sgan_full


def get_config() -> ConfigDict:
    config = sgan_full.get_config()
    del config.sgan, config.networks, config.optimizer
    config.update(name="ccnn", method="supervised", recipe="ccnn", cpu_advice="")
    config.update(epochs=100, batch_size=64, keep="best_loss", patience=5, stack="mean")
    config.made_up_share = 0.25  # of each batch's non-pulsars; the paper gives no number
    config.optimizer = ConfigDict({"learning_rate": 1e-3, "weight_decay": 0.0, "cosine_decay": False})
    config.networks = ConfigDict({"h": _network("horizontal", 32, 1), "v": _network("vertical", 16, 2)})
    # The paper's training set has 1,835 candidates, of which a fifth validate.
    config.simulation.update(labelled=1468, unlabelled=0, validation=367, test=2000, preload=True)
    return config


def _network(head: str, hidden: int, panel_stride: int) -> dict[str, object]:
    """The branches are in the order profile, frequency-phase, time-phase, DM curve."""
    options = {
        "channels": ((16, 32, 64),) * 4,
        "kernels": ((8, 8, 8), (4, 4, 4), (4, 4, 4), (16, 16, 8)),
        "strides": ((1, 1, 1), (panel_stride,) * 3, (panel_stride,) * 3, (1, 4, 1)),
        "head": head,
        "hidden": hidden,
    }
    return {"architecture": "ccnn", "options": options}
