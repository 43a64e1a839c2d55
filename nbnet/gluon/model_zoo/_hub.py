"""A pretrained model's files, on the Hugging Face Hub or in a folder. None of them is code."""

import importlib
import json
import os
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any, NamedTuple

from ... import ndarray as nd
from ..._core import ArgumentError, Array, FormatError, MXNetError, Spec, UnsupportedError, as_dtype
from ..._core.formats import MissingPackageError
from ...context import Context, _device_of
from ..parameter import Parameter
from ..parameter._parameter import as_contexts

_CHUNK_BYTES = 4 << 20  # read at a time, so that loading takes little more than the weights


def hub_package(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        advice = "Install it with: pip install 'nbnet[hub]'"
        raise MissingPackageError(f"Pretrained models need {name}. {advice}") from error


class Stored(NamedTuple):
    """Where a parameter's values are in a checkpoint."""

    key: str
    transposed: bool = False
    part: tuple[int, int] = (0, 1)  # which of how many equal runs of its rows, once transposed


Source = Callable[[str], Stored]  # from a parameter's path


class Checkpoint:
    """`name` is a folder, or a model on the Hub such as `distilbert/distilgpt2`."""

    def __init__(self, name: Any, revision: str | None = None) -> None:
        self.name, self._revision = os.fspath(name), revision
        self._folder = Path(self.name).expanduser()
        self._files: dict[str, Path] | None = None  # by key
        if (config := self.settings("config.json")) is None:
            raise FormatError(f"{self.name} has no config.json, which says what model it is.")
        self.config = config

    def file(self, filename: str) -> Path | None:
        """The file, downloaded if need be, or None if the model has no such file."""
        if self._folder.is_dir():
            return path if (path := self._folder / filename).is_file() else None
        hub = hub_package("huggingface_hub")
        try:
            return Path(hub.hf_hub_download(self.name, filename, revision=self._revision))
        except hub.errors.HFValidationError:
            raise ArgumentError(f"{self.name} is neither a folder nor a model's name.") from None
        except hub.errors.LocalEntryNotFoundError as error:
            if filename != "config.json":  # the rest of it may have been kept for use offline
                return None
            raise MXNetError(f"{self.name} could not be downloaded: {error}") from error
        except hub.errors.EntryNotFoundError:
            return None
        except hub.errors.HfHubHTTPError as error:
            raise MXNetError(
                f"{self.name} is no folder here, and the Hugging Face Hub does not give it. Check "
                f"the name; for a gated model, log in with `hf auth login`. {error}"
            ) from error

    def settings(self, filename: str) -> dict[str, Any] | None:
        if (path := self.file(filename)) is None:
            return None
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise FormatError(f"{filename} of {self.name} is damaged: {error}") from None

    def require(self, **supported: Container[Any]) -> None:
        """Each of these settings is absent, or has one of the values that nbnet's model follows."""
        for name, values in supported.items():
            if (value := self.config.get(name)) is not None and value not in values:
                raise UnsupportedError(
                    f"{self.name} has {name}={value!r}, which nbnet's own model of this family "
                    "lacks. Load it with transformers, and bring it here with mx.from_torch."
                )

    def keys(self) -> dict[str, Path]:
        if self._files is None:
            self._files = {key: path for path in self._shards() for key in self._open(path).keys()}  # noqa: SIM118
        return self._files

    def _shards(self) -> list[Path]:
        if (whole := self.file("model.safetensors")) is not None:
            return [whole]
        index = self.settings("model.safetensors.index.json") or {}
        names = sorted({Path(each).name for each in index.get("weight_map", {}).values()})
        if not names:
            raise UnsupportedError(
                f"{self.name} has no model.safetensors. Other weight files may be pickles, which "
                "can run code. Convert it with transformers' save_pretrained."
            )
        paths = {name: self.file(name) for name in names}
        if missing := [name for name, path in paths.items() if path is None]:
            raise FormatError(f"{self.name} lacks {missing[0]}, which its index names.")
        return [path for path in paths.values() if path is not None]

    def _open(self, path: Path) -> Any:
        safetensors = hub_package("safetensors")
        try:
            return safetensors.safe_open(path, "np")
        except safetensors.SafetensorError as error:
            raise FormatError(f"{path} is damaged or cut short: {error}") from None

    def load(self, block: Any, source: Source, ctx: Any = None) -> None:
        """Give each parameter of `block` the values that `source(path)` points to."""
        contexts = as_contexts(ctx)
        for parameter, (path, *_) in block._paths().items():
            self._fill(parameter, path, source(path), contexts[0])
        if len(contexts) > 1:
            block.collect_params().reset_ctx(contexts)

    def _fill(self, parameter: Parameter, path: str, stored: Stored, ctx: Context) -> None:
        if (file := self.keys().get(stored.key)) is None:
            raise FormatError(f"{self.name} has no `{stored.key}`, which `{path}` needs.")
        shape, (index, parts) = self._open(file).get_slice(stored.key).get_shape(), stored.part
        rows, *rest = shape[::-1] if stored.transposed else shape
        rows //= parts
        array = Array.empty(Spec((rows, *rest), as_dtype(parameter.dtype)), _device_of(ctx))
        parameter._learn_shape(array.spec.shape, f"`{stored.key}` of {self.name}")
        row = Spec(tuple(rest), array.spec.dtype)
        step = max(_CHUNK_BYTES // (4 * row.size), 1)
        for top in range(0, rows, step):
            wanted = slice(index * rows + top, index * rows + min(top + step, rows))
            tensor = self._open(file).get_slice(stored.key)  # afresh, so that its pages are let go
            values = tensor[:, wanted].T if stored.transposed else tensor[wanted]
            Array(array.storage, top * row.nbytes, Spec(values.shape, row.dtype)).assign(values)
        parameter._own(nd.NDArray._wrap(array))
