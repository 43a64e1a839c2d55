"""Fourier transforms. ONNX keeps the real and the imaginary part on a last axis."""

from typing import Any

from .... import numpy as np
from ..registry import rule
from ..values import Number, Tensor
from .arranging import along, axis_of
from .indexing import positions


@rule("DFT")
def transform(
    x: Tensor,
    length: Number = None,
    axis: Number = None,
    *,
    inverse: int = 0,
    onesided: int = 0,
    opset: int,
) -> Any:
    axis = axis_of(x, (1 if opset < 20 else -2) if axis is None else axis)
    real = along(x, -1, 0)
    signal = real if x.shape[-1] == 1 else np.Complex(real, along(x, -1, 1))
    if inverse and onesided:
        return np.expand_dims(np.fft.irfft(signal, length, axis), -1)
    y = (np.fft.ifft if inverse else np.fft.rfft if onesided else np.fft.fft)(signal, length, axis)
    return np.stack([y.real, y.imag], -1)


@rule("STFT")
def transform_frames(
    x: Tensor, step: Number, window: Tensor = None, length: Number = None, *, onesided: int = 1
) -> Any:
    length = length or (x.shape[1] if window is None else window.shape[0])
    starts = positions((x.shape[1] - length) // step + 1, 0, 2) * step
    frames = np.take(x, starts + positions(length), 1)
    frames = frames if window is None else frames * np.expand_dims(window, 1)
    return transform(frames, axis=2, onesided=onesided, opset=20)
