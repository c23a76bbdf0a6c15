"""Adapts a model to a survey, from 50 to 200 labels and any number of unlabelled candidates.

python -m pulsar_jax.train --config=configs/finetune.py --init=default --data=DIR --labels=CSV
"""

from ml_collections import ConfigDict

from pulsar_jax.configs import default


def get_config() -> ConfigDict:
    config = default.get_config()
    del config.recipe, config.networks  # they come from --init
    config.update(name="finetuned", method="adapt", epochs=4, steps_per_epoch=100, batch_size=128)
    # So few labels cannot spare a validation set. Cross-validation judges the result instead.
    config.update(validation_share=0.0, keep="last", stack="initial", folds=5)
    config.optimizer.update(learning_rate=2e-3, weight_decay=0.0)
    config.adapt = ConfigDict({"noise": 0.2, "confidence": 0.95, "consistency_weight": 1.0})
    # For rehearsal.
    config.simulation.update(seed=1000, labelled=20_000, validation=0, test=0, incomplete_share=0.15)
    return config
