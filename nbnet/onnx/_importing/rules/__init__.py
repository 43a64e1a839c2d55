"""The rules, by family. An operator without one runs as the function that ONNX defines it as."""

from . import (
    arranging,
    control_flow,
    creation,
    elementwise,
    fourier,
    indexing,
    layers,
    quantized,
    recurrent,
    reducing,
    resampling,
    selecting,
    windows,
)

__all__ = [
    "arranging",
    "control_flow",
    "creation",
    "elementwise",
    "fourier",
    "indexing",
    "layers",
    "quantized",
    "recurrent",
    "reducing",
    "resampling",
    "selecting",
    "windows",
]
