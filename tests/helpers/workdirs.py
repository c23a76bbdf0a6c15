"""Looks into training runs, and makes small ones."""

import dataclasses

import jax
import numpy as np

import pulsar_jax


def flat(tree):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)])


def parameters(workdir):
    return flat(pulsar_jax.load_model(workdir).params)


def with_only(config, *names):
    return dataclasses.replace(config, networks={name: config.networks[name] for name in names})
