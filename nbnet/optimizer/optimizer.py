"""MXNet defines every optimizer in this module, and some programs import them from it."""

# ruff: noqa: F401

from ._adaptive import FTML, LAMB, AdaDelta, AdaGrad, Adam, Adamax, AdamW, Ftrl, Nadam, RMSProp
from ._base import Optimizer, create, register
from ._descent import DCASGD, NAG, SGD, SGLD, Signum, Test, ccSGD
from ._large_batch import LARS, LBSGD
from ._updater import Updater, get_updater
