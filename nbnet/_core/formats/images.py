"""Image files, through Pillow."""

import io
from typing import Any

import numpy as np

from ..ir.errors import ArgumentError, FormatError

MAX_PIXELS = 1 << 27
# Not all that Pillow reads: for PostScript it would run another program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")


def decode(data: Any, source: str, channels: int | None) -> np.ndarray:
    """The pixels as stored, as uint8 `(height, width, channels)`: grey, RGB or RGBA.

    With no `channels`, the image keeps those that it has. `source` is for messages.
    """
    from PIL import Image, UnidentifiedImageError

    try:
        image: Any = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(
                f"it claims {image.width} by {image.height} pixels, over {MAX_PIXELS:,}"
            )
        if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, rather than scale them
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if channels is None:
            channels = 4 if image.has_transparency_data else 1 if image.mode in "1L" else 3
        if image.mode == "P":
            image = image.convert("RGBA")
        image.draft("L" if channels == 1 else None, None)  # a JPEG holds its own grey
        return np.atleast_3d(np.asarray(image.convert({1: "L", 3: "RGB", 4: "RGBA"}[channels])))
    except UnidentifiedImageError:
        problem = f"it is none of {', '.join(_FORMATS)}" if len(data) else "it is empty"
    except Exception as error:  # Pillow's decoders raise many kinds
        problem = str(error).rstrip(".")
    raise FormatError(f"{source} is not an image that can be read: {problem}.")


def encode(pixels: np.ndarray, suffix: str, quality: int) -> bytes:
    """The bytes of a file. `quality` is 1 to 100 for JPEG, and the compression 0 to 9 for PNG."""
    from PIL import Image

    kind = Image.registered_extensions().get(suffix.lower())
    if kind not in _FORMATS:
        raise ArgumentError(
            f"The format must be a suffix such as '.jpg' or '.png', not {suffix!r}."
        )
    if pixels.shape[2:] not in ((), (1,), (3,), (4,)) or pixels.ndim < 2 or not pixels.size:
        raise ArgumentError(f"An image is (height, width, 1, 3 or 4 channels), not {pixels.shape}.")
    if pixels.dtype != np.uint8:
        pixels = np.rint(pixels).clip(0, 255).astype(np.uint8)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    if kind == "JPEG" and image.mode == "RGBA":
        image = image.convert("RGB")
    file = io.BytesIO()
    if kind in ("JPEG", "WEBP"):
        image.save(file, kind, quality=quality)
    else:
        image.save(file, kind, compress_level=min(max(quality, 0), 9))
    return file.getvalue()


def swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    """Between RGB and OpenCV's BGR."""
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    return pixels[..., [2, 1, 0, *range(3, channels)]] if channels >= 3 else pixels
