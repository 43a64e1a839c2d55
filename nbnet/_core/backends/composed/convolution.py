"""Five operators in terms of a backend's convolution and its two gradients."""

from collections.abc import Callable
from typing import Any

from ...library.convolution import Convolution, Deconvolution
from ...primitives.convolution import Filters
from ..layouts import Ref, Strided, as_image
from ..recipe import Recipe

Writer = Callable[..., None]


def _views(filters: Filters, first: Ref, weight: Ref, second: Ref) -> tuple[Strided, ...]:
    last = filters.window.channels_last
    w = as_image(weight, filters.weight_channels_last)
    return as_image(first, last), w, as_image(second, last)


def register_convolutions(
    implements: Callable[..., Any], forward: Writer, data_gradient: Writer, weight_gradient: Writer
) -> None:
    """Each takes a recipe, Filters, and Strided arrays with their axes in the order of NCHW."""

    @implements("Convolution", "_convolve")
    def convolution(recipe: Recipe, op: Convolution, data: Ref, weight: Ref, *rest: Ref) -> None:
        x, w, y = _views(op.filters, data, weight, rest[-1])
        forward(recipe, op.filters, x, w, y, rest[0] if len(rest) > 1 else None)

    @implements("_convolution_data_gradient", accumulates=True)
    def convolution_data_gradient(
        recipe: Recipe, op: Any, head: Ref, weight: Ref, out: Ref
    ) -> None:
        dy, w, dx = _views(op.filters, head, weight, out)
        data_gradient(recipe, op.filters, dy, w, dx)

    @implements("_convolution_weight_gradient")
    def convolution_weight_gradient(
        recipe: Recipe, op: Any, head: Ref, data: Ref, out: Ref
    ) -> None:
        dy, dw, x = _views(op.filters, head, out, data)
        weight_gradient(recipe, op.filters, dy, x, dw)

    @implements("Deconvolution")
    def deconvolution(
        recipe: Recipe, op: Deconvolution, data: Ref, weight: Ref, *rest: Ref
    ) -> None:
        filters, out = op.as_data_gradient(data.shape)[0], rest[-1]
        dy, w, dx = _views(filters, data, weight, out)
        data_gradient(recipe, filters, dy, w, dx)
        if not op.no_bias:
            bias = rest[0].reshape(*filters.bias_shape(op.num_filter))
            recipe.map(lambda a, b: a + b, [out, bias], [out])
