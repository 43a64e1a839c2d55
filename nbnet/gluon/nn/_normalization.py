"""Layers that standardise their input, then scale it by `gamma` and shift it by `beta`.

Each learns `gamma` if `scale` is set, and `beta` if `center` is.
"""

from typing import Any

from ..._core import as_dtype
from ..block import HybridBlock
from ._layer import call, count, parameter


class _Normalization(HybridBlock):
    _kwargs: dict[str, Any]

    def _add_affine(
        self, axis: tuple[int, str, Any], scale: bool, center: bool, gamma: Any, beta: Any
    ) -> None:
        self.gamma = parameter(self, "gamma", [axis], init=gamma, grad_req=_request(scale))
        self.beta = parameter(self, "beta", [axis], init=beta, grad_req=_request(center))

    def __repr__(self) -> str:
        settings = "".join(f"{name}={value!r}, " for name, value in self._kwargs.items())
        return f"{type(self).__name__}({settings}in_channels={self.gamma.shape[0] or None})"


def _request(learnt: bool) -> str:
    return "write" if learnt else "null"


class BatchNorm(_Normalization):
    """Standardises each channel over the batch and all other axes.

    In training it uses the batch's mean and variance, and moves its running ones towards them:
    `running = momentum * running + (1 - momentum) * batch`. In prediction, or always with
    `use_global_stats`, it uses the running ones.
    """

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {
            "axis": axis,
            "eps": epsilon,
            "momentum": momentum,
            "fix_gamma": not scale,
            "use_global_stats": use_global_stats,
        }
        channels = (count(self, "in_channels", in_channels, 0), "in_channels", in_channels)
        self.in_channels = in_channels
        self._add_affine(channels, scale, center, gamma_initializer, beta_initializer)
        self.gamma._differentiable, self.beta._differentiable = scale, center
        self.running_mean = parameter(
            self, "running_mean", [channels], init=running_mean_initializer, differentiable=False
        )
        self.running_var = parameter(
            self, "running_var", [channels], init=running_variance_initializer, differentiable=False
        )

    def cast(self, dtype: Any) -> None:
        """Convert the parameters, except to a half type, which is too coarse for statistics."""
        super().cast("float32" if as_dtype(dtype).is_half else dtype)

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        return call(F, "BatchNorm", self._kwargs, x, gamma, beta, running_mean, running_var)


class BatchNormReLU(BatchNorm):
    """BatchNorm followed by ReLU."""

    def hybrid_forward(self, F: Any, x: Any, *args: Any, **params: Any) -> Any:
        return F.relu(super().hybrid_forward(F, x, *args, **params))


class InstanceNorm(_Normalization):
    """Standardises each channel of each sample over its remaining axes."""

    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}
        self._axis, self._epsilon = axis, epsilon
        channels = (count(self, "in_channels", in_channels, 0), "in_channels", in_channels)
        self._add_affine(channels, scale, center, gamma_initializer, beta_initializer)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        def channels_second(y: Any) -> Any:
            return y if self._axis == 1 else F.swapaxes(y, dim1=1, dim2=self._axis)

        attributes = {"eps": self._epsilon}
        return channels_second(call(F, "InstanceNorm", attributes, channels_second(x), gamma, beta))


class LayerNorm(_Normalization):
    """Standardises along `axis`, separately for each index of the other axes."""

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}
        self._axis, self._epsilon = axis, epsilon
        channels = (count(self, "in_channels", in_channels, 0), "in_channels", in_channels)
        self._add_affine(channels, scale, center, gamma_initializer, beta_initializer)

    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        attributes = {"axis": self._axis, "eps": self._epsilon}
        return call(F, "LayerNorm", attributes, data, gamma, beta, name=None)


class GroupNorm(_Normalization):
    """Standardises each group of channels in each sample. `gamma` and `beta` are per group."""

    def __init__(
        self,
        num_groups: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._kwargs = {"eps": epsilon, "num_groups": count(self, "num_groups", num_groups)}
        groups = (num_groups, "num_groups", num_groups)
        self._add_affine(groups, scale, center, gamma_initializer, beta_initializer)

    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return call(F, "GroupNorm", self._kwargs, data, gamma, beta, name=None)

    def __repr__(self) -> str:
        return self._title


class RMSNorm(HybridBlock):
    """`x / sqrt(mean(x**2) + epsilon) * gamma`, over the last axis."""

    def __init__(
        self,
        epsilon: float = 1e-6,
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._epsilon = epsilon
        channels = (count(self, "in_channels", in_channels, 0), "in_channels", in_channels)
        self.gamma = parameter(self, "gamma", [channels], init=gamma_initializer)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any) -> Any:
        return call(F, "rms_norm", {"eps": self._epsilon}, x, gamma)
