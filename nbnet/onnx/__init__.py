"""Importing and exporting ONNX models. It needs the `interop` extra."""

from . import _arranging, _elementwise, _images, _indexing, _layers, _recurrent, _reducing
from ._export import export_model, get_model_metadata, get_operator_support
from ._importing import import_model, import_to_gluon

__all__ = [
    "export_model",
    "get_model_metadata",
    "get_operator_support",
    "import_model",
    "import_to_gluon",
]
