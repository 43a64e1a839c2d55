"""Gluon's less common layers, cells and data."""

from . import cnn, data, estimator, nn, rnn
