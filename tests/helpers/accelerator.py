"""Takes an accelerator's branches on whatever device is here."""

import contextlib
from unittest import mock

import jax

from pulsar_jax.runtime import devices


@contextlib.contextmanager
def as_on_an_accelerator():
    jax.clear_caches()  # traces remember the branch that they took
    try:
        with mock.patch.object(devices, "on_cpu", lambda: False):
            yield
    finally:
        jax.clear_caches()
