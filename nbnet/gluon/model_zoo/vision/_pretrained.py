"""Pretrained ResNets and ViTs, by name or from a folder, and the pictures that they expect."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .... import ndarray as nd
from ...._core import ArgumentError, FormatError, UnsupportedError
from ....util import is_np_array
from .._hub import Checkpoint, Source, Stored
from .resnet import BasicBlockV1, BottleneckV15, ResNetV1, resnet_spec
from .vit import ViT

_HAS_IMAGENET_NAMES = "microsoft/resnet-50"  # timm's files lack them
_LEAVES = {"gamma": "weight", "beta": "bias"}
_BILINEAR, _BICUBIC = 2, 3  # as Pillow numbers them


class Preprocess(NamedTuple):
    """From a picture, or bytes `(height, width, 3)`, to floats `(3, size, size)`."""

    size: int
    shorter_side: int | None  # to resize to before the middle is cut out; None squeezes it whole
    resample: int
    mean: Sequence[float]
    std: Sequence[float]

    def __call__(self, image: Any) -> Any:
        from PIL import Image

        if not isinstance(image, Image.Image):
            pixels = image.asnumpy() if isinstance(image, nd.NDArray) else np.asarray(image)
            if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (1, 3):
                raise ArgumentError(
                    "preprocess takes uint8 of (height, width, 3), or with one channel, as "
                    f"image.imread gives; not {pixels.dtype} {pixels.shape}."
                )
            image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        side, size = self.shorter_side, self.size
        width, height = (n * side // min(image.size) if side else size for n in image.size)
        resized = np.asarray(image.convert("RGB").resize((width, height), self.resample))
        top, left = (height - size) // 2, (width - size) // 2
        values = (resized[top : top + size, left : left + size] / 255 - self.mean) / self.std
        array = nd.array(values.transpose(2, 0, 1))
        return array.as_np_ndarray() if is_np_array() else array


def _renaming(names: Mapping[str, Any]) -> Source:
    """`names` maps patterns of our layers' paths to theirs, as `re.sub` takes them."""

    def source(path: str) -> Stored:
        layer, _, leaf = path.rpartition(".")
        pattern = next(each for each in names if re.fullmatch(each, layer or leaf))
        key = re.sub(pattern, names[pattern], layer or leaf, count=1)
        return Stored(f"{key}.{_LEAVES.get(leaf, leaf)}" if layer else key)

    return source


def _resnet_source(
    stem: Sequence[str], body: str, shortcut: str, kinds: Sequence[str], head: str, first: int
) -> Source:
    """`first` is the number that their stages and convolutions start from."""

    def in_block(found: re.Match) -> str:
        stage, (number, is_norm) = int(found[1]) - 4 + first, divmod(int(found[4]), 3)
        form = body if found[3] == "body" else shortcut
        return form.format(
            stage=stage, block=found[2], n=number + first, kind=kinds[is_norm], i=is_norm
        )

    block = r"features\.(\d+)\.(\d+)\.(body|downsample)\.(\d+)"
    return _renaming(
        {"features.0": stem[0], "features.1": stem[1], block: in_block, "output": head}
    )


def _timm_resnet(checkpoint: Checkpoint) -> tuple[Any, Source, Preprocess]:
    config, pictures = checkpoint.config, checkpoint.config["pretrained_cfg"]
    kind, layers, channels = resnet_spec[int(config["architecture"].removeprefix("resnet"))]
    block = BasicBlockV1 if kind == "basic_block" else BottleneckV15
    places = "layer{stage}.{block}.{kind}{n}", "layer{stage}.{block}.downsample.{i}"
    size, resample = pictures["input_size"][1], {"bilinear": _BILINEAR, "bicubic": _BICUBIC}
    return (
        ResNetV1(block, layers, channels, config["num_classes"]),
        _resnet_source(("conv1", "bn1"), *places, ("conv", "bn"), "fc", first=1),
        Preprocess(
            size,
            int(size / pictures["crop_pct"]),
            resample[pictures["interpolation"]],
            pictures["mean"],
            pictures["std"],
        ),
    )


def _pictures(checkpoint: Checkpoint, crops: bool) -> Preprocess:
    if (given := checkpoint.settings("preprocessor_config.json")) is None:
        raise FormatError(
            f"{checkpoint.name} has no preprocessor_config.json. Save its image processor too."
        )
    size = min(given["size"].values()) if isinstance(given["size"], dict) else given["size"]
    side = int(size / given.get("crop_pct", 0.875)) if crops and size < 384 else None
    scaling = (
        (given["image_mean"], given["image_std"]) if given.get("do_normalize", True) else ([0], [1])
    )
    return Preprocess(size, side, given.get("resample", _BILINEAR), *scaling)


def _resnet(checkpoint: Checkpoint) -> tuple[Any, Source, Preprocess]:
    checkpoint.require(
        hidden_act=["relu"],
        downsample_in_first_stage=[False],
        downsample_in_bottleneck=[False],
    )
    config, kinds = checkpoint.config, ("convolution", "normalization")
    block = BasicBlockV1 if config["layer_type"] == "basic" else BottleneckV15
    channels = [config["embedding_size"], *config["hidden_sizes"]]
    inside = "resnet.encoder.stages.{stage}.layers.{block}."
    places = inside + "layer.{n}.{kind}", inside + "shortcut.{kind}"
    stem = [f"resnet.embedder.embedder.{kind}" for kind in kinds]
    return (
        ResNetV1(block, config["depths"], channels, len(_names(checkpoint)) or 2),
        _resnet_source(stem, *places, kinds, "classifier.1", first=0),
        _pictures(checkpoint, crops=True),
    )


def _vit(checkpoint: Checkpoint) -> tuple[Any, Source, Preprocess]:
    checkpoint.require(hidden_act=["gelu"], qkv_bias=[True])
    config = checkpoint.config
    sizes = (
        "image_size patch_size hidden_size num_hidden_layers num_attention_heads intermediate_size"
    )
    dropout = config["attention_probs_dropout_prob"], config["hidden_dropout_prob"]
    given: list[Any] = [*map(config.__getitem__, sizes.split()), dropout, config["layer_norm_eps"]]
    in_layer = {
        "attn_norm": "layernorm_before",
        "attn.(query|key|value)": r"attention.attention.\2",
        "attn.output": "attention.output.dense",
        "mlp_norm": "layernorm_after",
        "mlp.0": "intermediate.dense",
        "mlp.2": "output.dense",
    }
    names = {rf"layers\.(\d+)\.{a}": rf"vit.encoder.layer.\1.{b}" for a, b in in_layer.items()}
    names |= {
        "patches": "vit.embeddings.patch_embeddings.projection",
        "first_token": "vit.embeddings.cls_token",
        "positions": "vit.embeddings.position_embeddings",
        "norm": "vit.layernorm",
        "output": "classifier",
    }
    return ViT(len(_names(checkpoint)) or 2, *given), _renaming(names), _pictures(checkpoint, False)


def _names(checkpoint: Checkpoint) -> tuple[str, ...]:
    config = checkpoint.config
    if "id2label" in config:
        return tuple(config["id2label"][key] for key in sorted(config["id2label"], key=int))
    is_imagenet = str(config.get("pretrained_cfg", {}).get("tag")).endswith("in1k")
    if is_imagenet and config["num_classes"] == 1000 and not Path(checkpoint.name).is_dir():
        return _names(Checkpoint(_HAS_IMAGENET_NAMES))
    return tuple(config.get("label_names", ()))


_FAMILIES = {"resnet": _resnet, "vit": _vit} | {f"resnet{n}": _timm_resnet for n in resnet_spec}


def from_pretrained(
    name: Any, ctx: Any = None, dtype: Any = "float32", revision: str | None = None
) -> Any:
    """A ResNet or ViT with the weights of `name`: a folder, or a model on the Hub.

    It has the names of its `classes`, and `preprocess` for one picture. To fine-tune it, give it
    a new `output` layer. Only settings and safetensors are read, so none of its code runs.
    """
    checkpoint = Checkpoint(name, revision)
    family = checkpoint.config.get("model_type") or checkpoint.config.get("architecture")
    if family not in _FAMILIES:
        raise UnsupportedError(
            f"{checkpoint.name} is of the family {family!r}. nbnet has its own models for "
            f"{', '.join(_FAMILIES)}. Load any other in PyTorch, and bring it here with "
            "mx.from_torch. For text, see model_zoo.text.from_pretrained."
        )
    try:
        net, source, preprocess = _FAMILIES[family](checkpoint)
    except KeyError as error:
        raise FormatError(f"The settings of {checkpoint.name} lack {error}.") from None
    net.cast(dtype)
    checkpoint.load(net, source, ctx)
    net.classes, net.preprocess = _names(checkpoint), preprocess
    return net
