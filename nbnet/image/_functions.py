"""Functions of one image. Sizes are `(width, height)`, and random choices follow `random.seed`."""

import math
import random
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import BYTE, CPU, ArgumentError, Array, DTypeError, ShapeError, as_dtype, invoke, make
from .._core.formats import decode_image, path_of, reading, swap_red_and_blue
from .._core.operators import AREA, CUBIC, LANCZOS, LINEAR, METHODS, NEAREST
from ..ndarray import NDArray
from ..ndarray.ndarray import _array_type

Size = tuple[int, int]
Box = tuple[int, int, int, int]  # x, y, width and height

_BY_SIZES, _AT_RANDOM = 9, 10
_CROP_ATTEMPTS = 10


def apply(name: str, src: Any, /, out: Any = None, **attributes: Any) -> Any:
    """One operator, for an array of either front end."""
    if not isinstance(src, NDArray):
        raise ArgumentError(f"An image must be an NDArray, not {type(src).__name__}.")
    return invoke(make(name, **attributes), [src], type(src), None if out is None else [out])[0]


def like(src: NDArray, values: Any) -> Any:
    """`values` as an array that can be combined with `src`."""
    values = np.asarray(values)
    return src._wrap(Array.copy_of(values, src._array.spec.dtype, src._device))


def size_of(src: Any) -> Size:
    if len(getattr(src, "shape", ())) != 3:
        found = getattr(src, "shape", type(src).__name__)
        raise ShapeError(f"An image is an array of (height, width, channels), not {found}.")
    return src.shape[1], src.shape[0]


def imdecode(buf: Any, flag: int = 1, to_rgb: bool = True, out: Any = None) -> Any:
    """The uint8 pixels in the bytes of an image file: RGB, or one channel of grey if `flag` is 0.

    Without `to_rgb` blue comes first, as in OpenCV.
    """
    if isinstance(buf, NDArray | np.ndarray):
        buf = np.asarray(buf, np.uint8).tobytes()
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise ArgumentError(f"imdecode needs bytes, not {type(buf).__name__}. imread takes a path.")
    return decoded(buf, "The buffer", flag, to_rgb, out)


def imread(filename: Any, flag: int = 1, to_rgb: bool = True, out: Any = None) -> Any:
    """As `imdecode`, for the file of this name."""
    with reading(filename) as file:
        return decoded(file.read(), path_of(filename), flag, to_rgb, out)


def decoded(data: Any, source: str, flag: int = 1, to_rgb: bool = True, out: Any = None) -> Any:
    pixels = decode_image(data, source, 3 if flag else 1)
    pixels = pixels if to_rgb else swap_red_and_blue(pixels)
    image = _array_type()._wrap(Array.copy_of(pixels, BYTE, CPU))
    return image if out is None else image.copyto(out)


def _get_interp_method(interp: int, sizes: Any = ()) -> int:
    """One of the five methods. `sizes` are the old height and width, and then the new ones."""
    if interp == _AT_RANDOM:
        return random.randint(NEAREST, LANCZOS)
    if interp == _BY_SIZES:
        if not sizes or (sizes[2] > sizes[0] and sizes[3] > sizes[1]):
            return CUBIC
        return AREA if sizes[2] < sizes[0] and sizes[3] < sizes[1] else LINEAR
    if interp not in range(LANCZOS + 1):
        raise ArgumentError(f"interp must be {METHODS}; 9 chooses by size and 10 at random.")
    return interp


def imresize(src: Any, w: int, h: int, interp: int = LINEAR, out: Any = None) -> Any:
    """The image at `w` by `h` pixels.

    `interp` is 0 for the nearest pixel, 1 for bilinear, 2 for bicubic, 3 for the mean over an
    area and 4 for Lanczos. 9 chooses by whether it grows or shrinks, and 10 at random.
    """
    method = _get_interp_method(interp, (*size_of(src)[::-1], h, w))
    return apply("_image_resize", src, out, size=(w, h), interp=method)


def resize_short(src: Any, size: int, interp: int = CUBIC) -> Any:
    """The image in its own proportions, with `size` pixels along its shorter side."""
    width, height = size_of(src)
    shorter = max(min(width, height), 1)
    return imresize(src, size * width // shorter, size * height // shorter, interp)


def copyMakeBorder(  # noqa: N802
    src: Any,
    top: int,
    bot: int,
    left: int,
    right: int,
    type: int = 0,
    value: float = 0,
    values: Any = (),
    out: Any = None,
) -> Any:
    """The image with a border, whose `type` is OpenCV's number for it.

    0 fills it with `value`, or with `values` by channel. 1 repeats the edge, 2 and 4 reflect the
    image with and without its edge, and 3 wraps around.
    """
    widths = {"top": top, "bot": bot, "left": left, "right": right}
    return apply("_cvcopyMakeBorder", src, out, **widths, type=type, value=value, values=values)


def scale_down(src_size: Size, size: Size) -> Size:
    """`size` in its own proportions, made small enough to fit into `src_size`."""
    width, height = map(float, size)
    if height > src_size[1]:
        width, height = width * src_size[1] / height, src_size[1]
    if width > src_size[0]:
        width, height = src_size[0], height * src_size[0] / width
    return max(int(width), 1), max(int(height), 1)


def fixed_crop(
    src: Any, x0: int, y0: int, w: int, h: int, size: Size | None = None, interp: int = CUBIC
) -> Any:
    """The `w` by `h` pixels from `x0`, `y0` on, resized if `size` is given."""
    if min(x0, y0) < 0:  # which a slice would count from the end
        raise ArgumentError(f"A crop cannot start outside the image, at x0={x0}, y0={y0}.")
    window = apply("slice", src, begin=(y0, x0), end=(y0 + h, x0 + w))
    return window if size is None or tuple(size) == (w, h) else imresize(window, *size, interp)


def _cropped(src: Any, box: Box, size: Size, interp: int) -> tuple[Any, Box]:
    return fixed_crop(src, *box, size, interp), box


def center_crop(src: Any, size: Size, interp: int = CUBIC) -> tuple[Any, Box]:
    """The middle of the image, enlarged if it is smaller than `size`, and the box that was cut."""
    (width, height), (w, h) = size_of(src), scale_down(size_of(src), size)
    return _cropped(src, ((width - w) // 2, (height - h) // 2, w, h), size, interp)


def random_crop(src: Any, size: Size, interp: int = CUBIC) -> tuple[Any, Box]:
    """As `center_crop`, from a random place."""
    (width, height), (w, h) = size_of(src), scale_down(size_of(src), size)
    box = random.randint(0, width - w), random.randint(0, height - h), w, h
    return _cropped(src, box, size, interp)


def random_size_crop(
    src: Any, size: Size, area: Any, ratio: Any, interp: int = CUBIC, *, min_area: Any = None
) -> tuple[Any, Box]:
    """A random box resized to `size`, and that box.

    `area` is the least share of the image that it covers, or the least and the most; `min_area` is
    its old name. `ratio` bounds its width over its height. If no such box is found soon, this is
    `center_crop`.
    """
    area = area if min_area is None else min_area
    least, most = area if isinstance(area, tuple | list) else (area, 1.0)
    width, height = size_of(src)
    for _ in range(_CROP_ATTEMPTS):
        pixels = random.uniform(least, most) * width * height
        shape = math.exp(random.uniform(math.log(ratio[0]), math.log(ratio[1])))
        w, h = round(math.sqrt(pixels * shape)), round(math.sqrt(pixels / shape))
        if 0 < w <= width and 0 < h <= height:
            box = random.randint(0, width - w), random.randint(0, height - h), w, h
            return _cropped(src, box, size, interp)
    return center_crop(src, size, interp)


def color_normalize(src: Any, mean: Any, std: Any = None) -> Any:
    """`(src - mean) / std`, in place unless `src` holds integers. Either may be None."""
    if as_dtype(src.dtype).kind != "f":
        src = src.astype(np.float32)
    if mean is not None:
        src -= mean
    if std is not None:
        src /= std
    return src


def imrotate(src: Any, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False) -> Any:
    """A float32 image of `(channels, height, width)`, or a batch, turned anticlockwise.

    A batch may have an angle for each image. `zoom_in` enlarges it until no blank corner shows,
    and `zoom_out` shrinks it until all of it does.
    """
    if zoom_in and zoom_out:
        raise ArgumentError("imrotate cannot both zoom in and zoom out.")
    if src.dtype != np.float32:
        raise DTypeError(f"imrotate needs a float32 image, not {np.dtype(src.dtype)}.")
    if src.ndim not in (3, 4):
        raise ShapeError(f"imrotate needs (channels, height, width) or a batch, not {src.shape}.")
    batch = src.as_nd_ndarray().reshape(-1, *src.shape[-3:])
    angles = np.radians(np.asarray(rotation_degrees, float))
    if angles.ndim and (src.ndim == 3 or angles.shape != (len(batch),)):
        raise ArgumentError(f"imrotate needs one angle, or one for each image, not {angles.shape}.")
    height, width = src.shape[-2:]
    cos, sin = (f(np.broadcast_to(angles, len(batch)))[:, None, None] for f in (np.cos, np.sin))
    half_height, half_width = (height - 1) / 2, (width - 1) / 2
    y, x = np.arange(height)[:, None] - half_height, np.arange(width) - half_width
    # How much larger the box around the turned image is than the image.
    growth = abs(cos) + abs(sin) * max(width / height, height / width)
    zoom = growth if zoom_out else 1 / growth if zoom_in else 1
    across, down = (x * cos - y * sin) * zoom, (x * sin + y * cos) * zoom
    grid = np.stack([across / (half_width or 1), down / (half_height or 1)], 1)
    turned = nd.BilinearSampler(batch, like(batch, grid)).reshape(src.shape)
    return src._wrap(turned._array, turned._link)


def random_rotate(
    src: Any, angle_limits: Any, zoom_in: bool = False, zoom_out: bool = False
) -> Any:
    """`imrotate` by an angle between the two limits, drawn for each image by `numpy.random`."""
    angles = np.random.uniform(angle_limits[0], angle_limits[1], src.shape[:-3])
    return imrotate(src, angles, zoom_in, zoom_out)
