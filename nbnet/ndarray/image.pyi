# Written by python -m tools.write_interface
"""Operators on images, for transforms that can be part of a graph."""
from nbnet._frontend.signatures import Operators
from nbnet.ndarray.ndarray import NDArray
_op: Operators[NDArray]
adjust_lighting = _op._image_adjust_lighting
crop = _op._image_crop
flip_left_right = _op._image_flip_left_right
flip_top_bottom = _op._image_flip_top_bottom
normalize = _op._image_normalize
random_brightness = _op._image_random_brightness
random_color_jitter = _op._image_random_color_jitter
random_contrast = _op._image_random_contrast
random_flip_left_right = _op._image_random_flip_left_right
random_flip_top_bottom = _op._image_random_flip_top_bottom
random_hue = _op._image_random_hue
random_lighting = _op._image_random_lighting
random_saturation = _op._image_random_saturation
resize = _op._image_resize
to_tensor = _op._image_to_tensor
