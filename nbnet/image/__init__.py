"""Reading, resizing, cropping and augmenting images of `(height, width, channels)`."""

from . import detection, image
from .detection import *  # noqa: F403
from .image import *  # noqa: F403
