"""Random changes to an image of `(height, width, channels)`, or to each of a batch."""

from typing import Any, ClassVar

import numpy as np

from ..ir.dim import Dim
from ..ir.dtype import FLOAT64
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register, underived
from ..primitives.draws import draw
from ..primitives.scalar import primitives as p
from ..primitives.terms import Builder, Term
from . import colours
from .image import as_fractions, as_pixels, require_image
from .resampling import saturated


class _Random(Op):
    """Keeps the shape and type. Each image of a batch gets `count` random numbers of its own."""

    count: ClassVar[int] = 1

    def is_seeded(self) -> bool:
        return True

    def output_names(self) -> tuple[str, ...]:
        return ("output", "amounts")

    def visible_outputs(self) -> int:
        return 1

    def infer(self, s: Equations, data: Operand) -> list[Any]:
        require_image(s, data)
        return [s.same(data, s.out), (*data[:-3], 1, 1, self.count)]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.outs[1], FLOAT64)
        s.same_type(*inputs, s.out)


class _RandomFlip(_Random):
    axis: ClassVar[int]

    def define(self, F: Builder, data: Term) -> list[Term]:
        flips = draw(F, "integers", F.results[1], bounds=(0, 2))
        flipped = F.reverse(data, axis=self.axis)
        return [F.pointwise(p.where, flips.astype(data.dtype), flipped, data), flips]

    def numpy(self, data: np.ndarray, *, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Half of the images need only a copy."""
        flips = np.random.default_rng(seed).integers(0, 2, data.shape[:-3])
        result = np.empty_like(data)
        for index, is_flipped in np.ndenumerate(flips):
            result[index] = np.flip(data[index], self.axis) if is_flipped else data[index]
        return result, flips


@register("_image_random_flip_left_right")
class RandomFlipLeftRight(_RandomFlip):
    """The image or its mirror image, at even odds."""

    axis = -2


@register("_image_random_flip_top_bottom")
class RandomFlipTopBottom(_RandomFlip):
    """The image upright or upside down, at even odds."""

    axis = -3


def _require_colours(s: Equations, data: Operand) -> None:
    require_image(s, data)
    rule = f"needs 1 or 3 channels, last, but has {data[-1]}"
    s.require(data[-1].value in (None, 1, 3), rule, data[-1])


class _Recolour(_Random):
    def infer(self, s: Equations, data: Operand) -> list[Any]:
        _require_colours(s, data)
        return super().infer(s, data)


class _ByFactor(_Recolour):
    min_factor: float
    max_factor: float

    def check(self) -> None:
        self.require(self.min_factor <= self.max_factor, "min_factor is above max_factor")

    def changed(self, F: Builder, image: Term, factor: Term) -> Term:
        raise NotImplementedError

    def define(self, F: Builder, data: Term) -> list[Term]:
        factor = draw(F, "uniform", F.results[1], self.min_factor, self.max_factor)
        image = as_fractions(data)
        return [as_pixels(self.changed(F, image, factor.astype(image.dtype)), data.dtype), factor]


def _grey(F: Builder, image: Term) -> Term:
    if image.shape[-1] == 1:
        return image
    return F.dot(image, F.constant(colours.LUMA[:, None].astype(image.dtype)))


@register("_image_random_brightness")
class RandomBrightness(_ByFactor):
    """The image times a random factor."""

    def changed(self, F: Builder, image: Term, factor: Term) -> Term:
        return image * factor


@register("_image_random_contrast")
class RandomContrast(_ByFactor):
    """The image with each pixel's distance from the mean grey multiplied by a random factor."""

    def changed(self, F: Builder, image: Term, factor: Term) -> Term:
        return image * factor + (1 - factor) * _grey(F, image).mean(-3, -2)


@register("_image_random_saturation")
class RandomSaturation(_ByFactor):
    """The image with each pixel's distance from its own grey multiplied by a random factor."""

    def changed(self, F: Builder, image: Term, factor: Term) -> Term:
        return image * factor + (1 - factor) * _grey(F, image)


@register("_image_random_hue")
class RandomHue(_ByFactor):
    """The image with its hues turned by a random fraction of the colour wheel."""

    grad = underived

    def changed(self, F: Builder, image: Term, factor: Term) -> Term:
        return F.call(colours.with_hue, [image, factor], image.spec)


@register("_image_random_color_jitter")
class RandomColourJitter(Op):
    """The four random changes of colour in a random order, each by up to its amount either way."""

    brightness: float
    contrast: float
    saturation: float
    hue: float
    grad = underived

    def is_seeded(self) -> bool:
        return True

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        _require_colours(s, data)
        return s.same(data, s.out)

    def define(self, F: Builder, data: Term) -> Term:
        return F.call(self._jittered, [data], data.spec, kind="_numpy_draw")

    def _jittered(self, data: np.ndarray, *, seed: int) -> np.ndarray:
        changes: list[tuple[Any, int, float]] = [
            (colours.with_brightness, 1, self.brightness),
            (colours.with_contrast, 1, self.contrast),
            (colours.with_saturation, 1, self.saturation),
            (colours.with_hue, 0, self.hue),
        ]
        rng, result = np.random.default_rng(seed), data.copy()
        for image in result if result.ndim == 4 else [result]:
            for index in rng.permutation(len(changes)):
                apply, neutral, most = changes[index]
                if most > 0:
                    changed = apply(image, neutral + rng.uniform(-most, most))
                    image[...] = saturated(changed, image.dtype)
        return result


def _lit(F: Builder, data: Term, amounts: Term) -> Term:
    """Shifted along the principal components."""
    if data.shape[-1] != 3:
        return data
    axes = F.constant((colours.COLOUR_AXES * colours.COLOUR_VARIANCES).T.copy())
    image = as_fractions(data)
    return as_pixels(image + F.dot(amounts, axes).astype(image.dtype), data.dtype)


@register("_image_adjust_lighting")
class AdjustLighting(Op):
    """The image shifted by `alpha` along the three principal components of ImageNet's colours."""

    alpha: tuple[float, ...]

    def check(self) -> None:
        self.require(len(self.alpha) == 3, "alpha needs three numbers")

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        _require_colours(s, data)
        return s.same(data, s.out)

    def define(self, F: Builder, data: Term) -> Term:
        return _lit(F, data, F.constant(np.array([self.alpha])))


@register("_image_random_lighting")
class RandomLighting(_Recolour):
    """`adjust_lighting` by Gaussian amounts of standard deviation `alpha_std`."""

    alpha_std: float = 0.05
    count = 3

    def define(self, F: Builder, data: Term) -> list[Term]:
        amounts = draw(F, "normal", F.results[1], 0, self.alpha_std)
        return [_lit(F, data, amounts), amounts]
