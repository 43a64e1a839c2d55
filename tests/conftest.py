import random

import numpy as np
import pytest

import nbnet as mx


@pytest.fixture(autouse=True)
def seeded():
    """A test draws the same numbers in every run, whichever tests came before it."""
    random.seed(0)
    np.random.seed(0)
    mx.random.seed(0)
