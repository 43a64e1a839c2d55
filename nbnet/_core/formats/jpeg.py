"""Telling a JPEG that lacks only its end marker, as some cameras write it, from one cut short."""

import io
import re
from collections.abc import Callable
from typing import Any

import numpy as np

_START, _END = b"\xff\xd8\xff", b"\xff\xd9"
_SCAN = re.compile(rb"\xff\xda\x00.([\x01-\x04])", re.DOTALL)
# Noise, between all eight markers at which a decoder may start again.
_NOISE = b"".join(bytes(range(37, 250, 3)) + bytes([0xFF, 0xD0 + n]) for n in range(8))


def ended(data: Any, filler: bytes = b"") -> bytes:
    return bytes(data).rstrip(b"\xff") + filler + _END


def lacks_only_its_end(data: Any, decode: Callable[[bytes], np.ndarray]) -> bool:
    """A decoder makes up whatever is missing before an end marker, so that alone proves nothing."""
    if bytes(data[:3]) != _START or bytes(data[-2:]) == _END:
        return False
    from PIL import Image

    image: Any = Image.open(file := io.BytesIO(data := bytes(data)), formats=["JPEG"])
    scans = data[data.rfind(b"\xff\xda", 0, file.tell()) :]  # those before belong to a thumbnail
    if _END in scans or _finished_coefficients(scans) < 64 * image.layers:
        return False
    return np.array_equal(decode(ended(data)), decode(ended(data, _NOISE)))


def _finished_coefficients(scans: bytes) -> int:
    """For how many of each channel's 64 frequencies a scan of the last bit has begun."""
    finished = set()
    for scan in _SCAN.finditer(scans):
        length = 2 * scan[1][0] + 3
        if len(header := scans[scan.end() : scan.end() + length]) == length:
            channels, (first, last, bits) = header[:-3:2], header[-3:]
            if bits % 16 == 0:
                finished |= {(each, k) for each in channels for k in range(first, last + 1)}
    return len(finished)
