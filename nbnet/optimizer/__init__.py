"""Optimizers: rules for moving a weight, given its gradient."""

from . import contrib
from ._adaptive import FTML, LAMB, AdaDelta, AdaGrad, Adam, Adamax, Ftrl, Nadam, RMSProp
from ._descent import DCASGD, NAG, SGD, SGLD, Signum, Test, ccSGD
from ._large_batch import LARS, LBSGD
from ._updater import Updater, get_updater
from .optimizer import Optimizer, create, register
