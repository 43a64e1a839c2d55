"""Less common optimizers."""

from typing import Any

from .. import ndarray as nd
from .._core import ArgumentError, ShapeError
from ..ndarray import NDArray
from ._base import Optimizer, _rule, register, state_type

__all__ = ["GroupAdaGrad"]


@register
class GroupAdaGrad(Optimizer):
    """AdaGrad with one history for each row of a matrix, such as an embedding. It has no decay."""

    def __init__(self, eps: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Any, weight: NDArray) -> Any:
        if weight.ndim != 2:
            raise ShapeError(f"GroupAdaGrad updates matrices, not shape {weight.shape}.")
        return nd.zeros((len(weight), 1), weight.context, state_type(weight), weight.stype)

    @_rule
    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        lr, wd, _ = self._begin(index)
        if wd:
            raise ArgumentError("GroupAdaGrad has no weight decay. Leave wd at 0.")
        nd.contrib.group_adagrad_update(
            weight,
            grad,
            state,
            lr=lr,
            epsilon=self.float_stable_eps,
            rescale_grad=self.rescale_grad,
            clip_gradient=self.clip_gradient or -1,
            out=weight,
        )
