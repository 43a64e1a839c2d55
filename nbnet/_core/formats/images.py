"""Image files, through Pillow."""

import io
import mimetypes
import os
from typing import Any

import numpy as np

from ..ir.errors import ArgumentError, FormatError
from . import jpeg
from .files import reading

MAX_PIXELS = 1 << 27
# Not all that Pillow reads: for PostScript it would run another program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_BITS, _ORIENTATION, _SAMPLE_FORMAT = 258, 274, 339  # tags of a TIFF
_TURNS_BACK = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_90",
    7: "TRANSVERSE",
    8: "ROTATE_270",
}
_OVERSHOOT = 64  # how far beyond black and white resizing or recolouring may leave a pixel


def decode(data: Any, source: str, channels: int | None) -> np.ndarray:
    """The pixels as stored, as uint8 `(height, width, channels)`: grey, RGB or RGBA.

    With no `channels`, the image keeps those that it has. `source` is for messages.
    """
    from PIL import UnidentifiedImageError

    try:
        if jpeg.lacks_only_its_end(data, lambda whole: _pixels(whole, channels)):
            data = jpeg.ended(data)
        return _pixels(data, channels)
    except UnidentifiedImageError:
        problem = f"it is none of {', '.join(_FORMATS)}" if len(data) else "it is empty"
    except Exception as error:  # Pillow's decoders raise many kinds
        problem = str(error).rstrip(".")
    raise FormatError(f"{source} is not an image that can be read: {problem}.")


def _pixels(data: Any, channels: int | None) -> np.ndarray:
    from PIL import Image

    image: Any = Image.open(io.BytesIO(data), formats=_FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"it claims {image.width} by {image.height} pixels, over {MAX_PIXELS:,}")
    tags = dict(image.tag_v2) if image.format == "TIFF" else {}
    bits = tags.get(_BITS, [16])[0]
    if image.mode == "F" or bits > 16 or tags.get(_SAMPLE_FORMAT, [1])[0] != 1:
        raise ValueError(
            "its pixels are floats, signed or of 32 bits, and so have no fixed black and white. "
            "Read it with Pillow, and scale it yourself"
        )
    if image.format == "TIFF" and (back := _TURNS_BACK.get(image.getexif().get(_ORIENTATION))):
        image = image.transpose(Image.Transpose[back])  # Pillow turns this format, and no other
    if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, rather than scale them
        image = Image.fromarray((np.asarray(image) >> bits - 8).astype(np.uint8))
    if channels is None:
        channels = 4 if image.has_transparency_data else 1 if image.mode in "1L" else 3
    if image.mode == "P":
        image = image.convert("RGBA")
    image.draft("L" if channels == 1 else None, None)  # a JPEG holds its own grey
    return np.atleast_3d(np.asarray(image.convert({1: "L", 3: "RGB", 4: "RGBA"}[channels])))


def is_image(path: str) -> bool:
    """Whether a file holds an image, by its name or its start. Another format raises."""
    from PIL import Image

    suffix = os.path.splitext(path)[1].lower()
    if Image.registered_extensions().get(suffix) in _FORMATS:
        return True
    with reading(path) as file:
        try:
            Image.open(file, formats=_FORMATS)
            return True
        except Exception:  # Pillow's decoders raise many kinds
            kind = mimetypes.guess_type(f"a{suffix}")[0] or ""
    if kind.startswith("image/") or suffix in (".heic", ".avif", ".jp2", ".jxl", ".dcm", ".tga"):
        raise FormatError(f"{path} is none of {', '.join(_FORMATS)}. Convert it, or move it away.")
    return False


def _as_bytes(pixels: np.ndarray) -> np.ndarray:
    least, most = pixels.min(), pixels.max()
    is_fractions = least >= 0 and most <= 1 and (pixels != np.rint(pixels)).any()
    if is_fractions or not (float(least) >= -_OVERSHOOT and float(most) <= 255 + _OVERSHOOT):
        raise ArgumentError(
            f"Pixels are stored as 0 to 255, but these run from {least:g} to {most:g}. "
            "Scale them, and convert them with astype('uint8')."
        )
    return np.rint(pixels).clip(0, 255).astype(np.uint8)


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
        pixels = _as_bytes(pixels)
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
