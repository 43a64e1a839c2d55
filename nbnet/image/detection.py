"""Everything for images whose labels are boxes, under the name that MXNet gave it."""

# ruff: noqa: F401
from ._box_augmenters import (
    CreateDetAugmenter,
    CreateMultiRandCropAugmenter,
    DetAugmenter,
    DetBorrowAug,
    DetHorizontalFlipAug,
    DetRandomCropAug,
    DetRandomPadAug,
    DetRandomSelectAug,
)
from ._box_iterator import ImageDetIter
