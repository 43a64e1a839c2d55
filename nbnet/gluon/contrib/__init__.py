"""Gluon's less common layers, cells and data."""

from . import nn, rnn
