"""The older place of `nbnet.onnx`."""

from ..onnx import export_model, get_model_metadata

__all__ = ["export_model", "get_model_metadata"]
