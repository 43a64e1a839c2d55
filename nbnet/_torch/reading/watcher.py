"""What `torch.export` would lose or trip over, seen as the module makes its calls."""

import sys
from collections import OrderedDict
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree
from torch.utils.hooks import RemovableHandle

from ..._core import Source, UnsupportedError

_TORCH = str(torch.__path__[0])
_APPLY = torch.autograd.Function.apply.__func__.__code__
_OURS = __file__.removesuffix("watcher.py")


class Failure(NamedTuple):
    """A call that PyTorch refused."""

    error: Exception
    function: Callable[..., Any]
    arguments: Any  # positional, and by name
    calls: tuple[tuple[str, str], ...]
    source: Source | None


def is_models(file: str) -> bool:
    return not file.startswith((_TORCH + "/", _TORCH + "\\", _OURS, "<eval_with_key>"))


def _frames() -> list[FrameType]:
    """Those inside the module's call, innermost first."""
    frames, frame = [], sys._getframe(1)
    while frame is not None and not frame.f_code.co_qualname.endswith("FlatModule.forward"):
        frames.append(frame)
        frame = frame.f_back  # type: ignore[assignment]
    return frames


class Watcher(TorchFunctionMode):
    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.failure: Failure | None = None
        hooked = (x for x in module.modules() if x._backward_hooks or x._backward_pre_hooks)
        self.own_gradients = dict.fromkeys(f"a hook of {type(x).__name__}" for x in hooked)
        self._paths = {id(each): path for path, each in module.named_modules() if path}
        self._draw: Any = None

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        # Layers are skipped `if torch.rand([]) < rate`, which is decided if the rate is 0.
        if name in ("lt", "__lt__") and args[0] is self._draw and type(args[1]) in (int, float):  # noqa: SIM102
            if args[1] <= 0:
                return False
        if func == torch.Tensor.data.__get__:
            return args[0].detach()
        if func == torch.Tensor.data.__set__:
            raise UnsupportedError("torch.export cannot follow `x.data = y`. Use `x.copy_(y)`.")
        if name == "register_hook":
            self.own_gradients["a tensor's hook"] = None
            return RemovableHandle(OrderedDict())
        try:
            result = func(*args, **kwargs)
        except (RuntimeError, ValueError, IndexError, AssertionError) as error:
            self.failure = self._failure(error, func, (args, kwargs))
            raise
        if func is torch.rand and not result.ndim:
            self._draw = result
        if torch.is_grad_enabled() or name == "__get__":
            return result
        self._note_own_gradient()
        # The listing has no modes, so what is made under `no_grad` is cut off by name.
        given = {id(each) for each in pytree.tree_leaves((args, kwargs))}
        is_made = lambda x: x.is_floating_point() and id(x) not in given  # noqa: E731
        return pytree.tree_map_only(torch.Tensor, lambda x: x.detach() if is_made(x) else x, result)

    def _note_own_gradient(self) -> None:
        for frame in _frames():
            if frame.f_code is _APPLY:
                self.own_gradients[f"{frame.f_locals['cls'].__name__}.backward"] = None

    def _failure(self, error: Exception, function: Any, arguments: Any) -> Failure:
        frames = _frames()
        places = (Source(each.f_code.co_filename, each.f_lineno) for each in frames)
        source = next((each for each in places if is_models(each.file)), None)
        owners = [each.f_locals.get("self") for each in frames if each.f_code.co_name == "forward"]
        paths = dict.fromkeys(self._paths[id(x)] for x in owners[::-1] if id(x) in self._paths)
        return Failure(error, function, arguments, tuple((x, x) for x in paths), source)
