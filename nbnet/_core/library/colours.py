"""Changes to the colours of RGB images, whose last axis holds the channels. Results are floats."""

from typing import Any

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601

# The principal components of ImageNet's colours (Krizhevsky, Sutskever and Hinton, 2012).
COLOUR_VARIANCES = np.array([55.46, 4.794, 1.148])
COLOUR_AXES = np.array(
    [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]]
)


def grey(image: np.ndarray) -> np.ndarray:
    return image if image.shape[-1] == 1 else (image[..., :3] @ LUMA)[..., None]


def with_brightness(image: np.ndarray, factor: float) -> np.ndarray:
    return image * np.float32(factor)


def with_contrast(image: np.ndarray, factor: float) -> np.ndarray:
    """Moved away from the image's mean grey."""
    mean = grey(image).mean((-3, -2), keepdims=True)
    return image * np.float32(factor) + (1 - factor) * mean


def with_saturation(image: np.ndarray, factor: float) -> np.ndarray:
    """Moved away from each pixel's own grey."""
    return image * np.float32(factor) + np.float32(1 - factor) * grey(image)


def with_lighting(image: np.ndarray, amounts: Any) -> np.ndarray:
    """Shifted along the principal components."""
    if image.shape[-1] != 3:
        return image
    return image + (COLOUR_AXES @ (COLOUR_VARIANCES * amounts)).astype(np.float32)


def with_hue(image: np.ndarray, turns: float) -> np.ndarray:
    """Turned around the colour wheel."""
    if image.shape[-1] != 3:
        return image
    hue, low, high = _hue_and_range(image)
    return _from_hue_and_range(hue + turns, low, high)


def with_hsl(image: np.ndarray, turns: float, saturation: float, lightness: float) -> np.ndarray:
    """An image on a scale of 255, with these added to its hue, saturation and lightness."""
    hue, low, high = _hue_and_range(image / np.float32(255))
    light, room = (low + high) / 2, 1 - abs(low + high - 1)
    strength = ((high - low) / np.maximum(room, 1e-6) + saturation / 255).clip(0, 1)
    light = (light + lightness / 255).clip(0, 1)
    spread = strength * (1 - abs(2 * light - 1)) / 2
    return 255 * _from_hue_and_range(hue + turns, light - spread, light + spread)


def _hue_and_range(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The hue in turns, and the lowest and highest channel."""
    image = image.astype(np.float64)
    red, green, blue = np.split(image, 3, -1)
    low, high = image.min(-1, keepdims=True), image.max(-1, keepdims=True)
    spread = np.where(high > low, high - low, 1)
    sixths = np.select(
        [high == red, high == green],
        [(green - blue) / spread, 2 + (blue - red) / spread],
        4 + (red - green) / spread,
    )
    return sixths / 6, low, high


def _from_hue_and_range(hue: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    away = abs((6 * hue - [0, 2, 4] + 3) % 6 - 3)  # in sixths, from each primary colour
    return (low + (high - low) * (2 - away).clip(0, 1)).astype(np.float32)
