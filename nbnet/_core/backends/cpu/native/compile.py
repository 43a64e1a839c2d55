"""Functions written in Python, which Numba types and turns into LLVM code.

Left to itself, Numba optimizes each function three times, and makes machine code even for those
that are only inlined. So it is stopped short of that, and `jit.py` does it once for a whole task.
"""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from ....ir.collector import collector_paused
from .code import Word
from .jit import compiler, finished, function_of_words
from .lanes import F32
from .raw import Floats, Ints, Rest

_TYPES = {int: types.int64, float: types.float32, Floats: types.CPointer(types.float32)}
_TYPES |= dict.fromkeys((Ints, Rest), types.CPointer(types.int64))
# Made now, since it tells LLVM where the C library's functions are, for cached code too.
_context = cpu_target.target_context


class _Unoptimized(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def _lowered(body: Callable[..., Any], kinds: tuple[types.Type, ...]) -> Any:
    flags = Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.no_rewrites = flags.forceinline = True
    flags.nrt, flags.error_model = False, "numpy"
    library = _Unoptimized(_context.codegen(), body.__name__)
    with global_compiler_lock:
        typing = cpu_target.typing_context
        found = compile_extra(typing, _context, body, kinds, None, flags, {}, library)
        library.finalize()
    return found


def helper(body: Callable[..., Any]) -> Any:
    """For a small function that tasks share. It is inlined, and takes any types."""

    @functools.wraps(body)
    def typer(*kinds: types.Type) -> Any:
        return _lowered(body, tuple(map(types.unliteral, kinds))).signature

    @lower_builtin(body, types.VarArg(types.Any))
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        found = _lowered(body, tuple(signature.args))
        context.add_linking_libs([found.library])
        return context.call_internal_no_propagate(builder, found.fndesc, signature, values)[1]

    type_callable(body)(lambda context: typer)
    return body


class Native:
    """A function compiled on first use, whose parameters are `int`, `float`, `Floats` or `Ints`.

    It takes each as one int64 word, so that any native code can call it by address.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self.body = body
        self.kinds = [each.annotation for each in inspect.signature(body).parameters.values()]

    def _entry(self, name: str) -> list[Word]:
        """Start the function, and give the word for each of the body's parameters."""
        return function_of_words(name, len(self.kinds))[1]

    @collector_paused()
    def _module(self, name: str) -> binding.ModuleRef:
        found, words = _lowered(self.body, tuple(map(_TYPES.get, self.kinds))), self._entry(name)
        code, arguments = words[0].code, [*map(_argument, words, self.kinds)]
        _context.call_internal_no_propagate(code.builder, found.fndesc, found.signature, arguments)
        module = finished(code)
        module.link_in(binding.parse_assembly(found.library.get_llvm_str()))
        return module

    @functools.cached_property
    def address(self) -> int:
        return compiler.address(self.body.__name__, self._module, Path(inspect.getfile(self.body)))


def _argument(word: Word, kind: type) -> ir.Value:
    builder = word.code.builder
    if kind is float:
        return builder.fptrunc(builder.bitcast(word.value, ir.DoubleType()), F32)
    if kind is int:
        return word.value
    return builder.inttoptr(word.value, _context.get_value_type(_TYPES[kind]))


class Serial(Native):
    """A task: `body(lo, hi, ...)` does the items from `lo` to `hi`, on one thread of the pool."""

    def _entry(self, name: str) -> list[Word]:
        block, lo, hi = function_of_words(name, 3)[1]
        own = enumerate(self.kinds[2:])
        return [lo, hi, *(block + 8 * i if kind is Rest else block[i] for i, kind in own)]


native, task = Native, Serial
