"""Helpers for testing operators and models. Random values here come from NumPy's global seed."""

# Tests written for MXNet take these from `from mxnet.test_utils import *`.
import logging
import os
import sys

import numpy as np
import numpy.random as rnd
import numpy.testing as npt

import nbnet as mx

from ..context import Context, current_context
from ..ndarray import array
from ..runtime import Features
from ..symbol import Symbol
from ..util import getenv, setenv, use_np
from ._closeness import *  # noqa: F403
from ._consistency import *  # noqa: F403
from ._downloads import *  # noqa: F403
from ._samples import *  # noqa: F403
from ._setting import *  # noqa: F403
from ._statistics import *  # noqa: F403
from ._symbolic import *  # noqa: F403
