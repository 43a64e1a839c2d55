import importlib.util
import random

import numpy as np
import pytest

import nbnet as mx

if importlib.util.find_spec("hypothesis"):  # the GPU's tests run without it
    from hypothesis import HealthCheck, settings

    any_pace = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
    settings.register_profile("repeatable", derandomize=True, database=None, **any_pace)
    settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def seeded():
    """A test draws the same numbers in every run, whichever tests came before it."""
    random.seed(0)
    np.random.seed(0)
    mx.random.seed(0)
