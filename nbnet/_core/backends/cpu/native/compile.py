"""Compiling Python to C functions with Numba, through a disk cache that cannot do harm.

Numba's own cache misses edits to what a function calls, trusts a damaged file, and needs to write.
So each function gets an entry in ours, named by a hash of everything that its code depends on.
"""

import functools
import hashlib
import importlib.util
import inspect
import os
import pickle
import sys
import threading
import time
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.ccallback import CFunc
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target

from ... import cache
from ...interrupts import interrupts_held
from .machine import LANES
from .raw import Floats, Ints

_OPTIONS = {"error_model": "numpy", "_nrt": False}
_PATIENCE = 3.0  # seconds of compiling before the user is told why nothing is happening
_WORD = {int: "{}", float: "float32(float_from_bits({}))", Floats: "floats({})", Ints: "ints({})"}

# For small functions that tasks share.
helper: Callable[[Callable], Any] = numba.njit(
    no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS
)


class _Entry:
    """One function's place in the disk cache, with the methods that Numba calls on its own."""

    def __init__(self, name: str) -> None:
        self.name, self.is_kept = f"cpu/{name}", True

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        stored = cache.load(self.name)
        return None if stored is None else CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # addresses that hold only in this process
            self.is_kept = cache.store(self.name, serialize.dumps(compiled._reduce()))


class _Compiler:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.functions: dict[str, Any] = {}  # keeps their code alive
        self.seconds = 0.0
        self.has_spoken = False

    def address(self, source: str, arity: int, depends_on: Path | None = None) -> int:
        """The address of `entry` in `source`, a function of `arity` int64 that returns nothing."""
        digest = hashlib.sha256(_fingerprint(depends_on) + source.encode()).hexdigest()
        name = f"nbnet_kernel_{digest[:24]}"
        with self.lock:
            if name not in self.functions:
                with interrupts_held():
                    self.functions[name] = self._build(name, source, arity)
            return self.functions[name].address

    def _build(self, name: str, source: str, arity: int) -> Any:
        started = time.perf_counter()
        module = sys.modules[name] = types.ModuleType(name)
        module.__spec__ = importlib.util.spec_from_loader(name, None)
        exec(compile(source, name, "exec"), vars(module))
        signature = (numba.types.int64,) * arity, numba.types.void
        function = CFunc(module.entry, signature, locals={}, options=dict(_OPTIONS))
        function._cache = entry = _Entry(name)
        function.compile()
        if not function.cache_hits:
            self._account(time.perf_counter() - started, entry.is_kept)
        return function

    def _account(self, seconds: float, is_kept: bool) -> None:
        self.seconds += seconds
        if self.seconds > _PATIENCE and not self.has_spoken:
            self.has_spoken = True
            kept = (
                "They are kept for next time." if is_kept else "The cache folder is not writable."
            )
            print(f"nbnet: compiling kernels for this processor. {kept}", file=sys.stderr)


compiler = _Compiler()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=compiler.lock.acquire,
        after_in_parent=compiler.lock.release,
        after_in_child=lambda: compiler.lock._at_fork_reinit(),  # type: ignore[attr-defined]
    )


@functools.cache
def _fingerprint(file: Path | None) -> bytes:
    if file is not None:
        return _fingerprint(None) + file.read_bytes()
    own = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    processor = cpu_target.target_context.codegen().magic_tuple()
    settings = numba.config.OPT, numba.config.BOUNDSCHECK, LANES
    return hashlib.sha256(own + f"{versions} {processor} {settings}".encode()).digest()


class Native:
    """A function compiled on first use, whose parameters are `int`, `float`, `Floats` or `Ints`.

    It takes each as one int64 word, so that any native code can call it by address.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self.body = numba.njit(inline="always", **_OPTIONS)(body)
        self._module, self._name = body.__module__, body.__name__
        self.kinds = [each.annotation for each in inspect.signature(body).parameters.values()]

    def _words(self) -> tuple[list[str], list[str]]:
        """The entry's parameters, and the word that it passes for each of the body's."""
        names = [f"word{i}" for i in range(len(self.kinds))]
        return names, names

    @functools.cached_property
    def address(self) -> int:
        parameters, words = self._words()
        arguments = (_WORD[kind].format(word) for kind, word in zip(self.kinds, words, strict=True))
        source = (
            "from numba import float32\n"
            f"from {__package__}.raw import float_from_bits, floats, ints\n"
            f"from {self._module} import {self._name}\n"
            f"body = {self._name}.body\n"
            f"def entry({', '.join(parameters)}):\n"
            f"    body({', '.join(arguments)})\n"
        )
        return compiler.address(source, len(parameters), Path(inspect.getfile(self.body.py_func)))


class Serial(Native):
    """A task: `body(lo, hi, ...)` does the items from `lo` to `hi`, on one thread of the pool."""

    def _words(self) -> tuple[list[str], list[str]]:
        packed = [f"ints(block)[{i}]" for i in range(len(self.kinds) - 2)]
        return ["block", "lo", "hi"], ["lo", "hi", *packed]


native, task = Native, Serial
