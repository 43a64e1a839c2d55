# Written by python -m tools.write_interface
"""`npx.image`: the operators of `nd.image` for `np` values, and all of `nbnet.image`."""
from nbnet._frontend.signatures import Operators
from typing import Any
from nbnet.image import detection as detection, image as image
from nbnet.image._augmenters import Augmenter as Augmenter, BrightnessJitterAug as BrightnessJitterAug, CastAug as CastAug, CenterCropAug as CenterCropAug, ColorJitterAug as ColorJitterAug, ColorNormalizeAug as ColorNormalizeAug, ContrastJitterAug as ContrastJitterAug, CreateAugmenter as CreateAugmenter, ForceResizeAug as ForceResizeAug, HorizontalFlipAug as HorizontalFlipAug, HueJitterAug as HueJitterAug, LightingAug as LightingAug, RandomCropAug as RandomCropAug, RandomGrayAug as RandomGrayAug, RandomOrderAug as RandomOrderAug, RandomSizedCropAug as RandomSizedCropAug, ResizeAug as ResizeAug, SaturationJitterAug as SaturationJitterAug, SequentialAug as SequentialAug
from nbnet.image._box_augmenters import CreateDetAugmenter as CreateDetAugmenter, CreateMultiRandCropAugmenter as CreateMultiRandCropAugmenter, DetAugmenter as DetAugmenter, DetBorrowAug as DetBorrowAug, DetHorizontalFlipAug as DetHorizontalFlipAug, DetRandomCropAug as DetRandomCropAug, DetRandomPadAug as DetRandomPadAug, DetRandomSelectAug as DetRandomSelectAug
from nbnet.image._box_iterator import ImageDetIter as ImageDetIter
from nbnet.image._functions import center_crop as center_crop, color_normalize as color_normalize, copyMakeBorder as copyMakeBorder, fixed_crop as fixed_crop, imdecode as imdecode, imread as imread, imresize as imresize, imrotate as imrotate, random_crop as random_crop, random_rotate as random_rotate, random_size_crop as random_size_crop, resize_short as resize_short, scale_down as scale_down
from nbnet.image._iterator import ImageIter as ImageIter
_op: Operators[Any]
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
