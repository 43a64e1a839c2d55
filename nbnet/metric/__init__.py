"""Metrics: running scores of predictions. They take `(labels, preds)`, the reverse of losses."""

from .. import ndarray
from ._base import (
    CompositeEvalMetric,
    CustomMetric,
    EvalMetric,
    alias,
    check_label_shapes,
    create,
    register,
)
from ._base import from_numpy as np
from ._classification import (
    F1,
    MCC,
    PCC,
    Accuracy,
    CrossEntropy,
    NegativeLogLikelihood,
    Perplexity,
    TopKAccuracy,
)
from ._regression import MAE, MSE, RMSE, Caffe, Loss, PearsonCorrelation, Torch
