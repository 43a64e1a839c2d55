"""From LLVM code to a C function in this process, through a disk cache that cannot do harm.

Numba's own cache misses edits to what a function calls, trusts a damaged file, and needs to write.
So each function gets an entry in ours, named by a hash of everything that its code depends on. It
has the optimized LLVM code as text, for people to read, and then the machine code.
"""

import functools
import hashlib
import inspect
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import llvmlite
import numba
from llvmlite import binding, ir

from ... import cache
from ...interrupts import interrupts_held
from .code import Code, Word
from .lanes import I64
from .machine import FEATURES, IS_X86, LANES

_PATIENCE = 3.0  # seconds of compiling before the user is told why nothing is happening


def function_of_words(name: str, arity: int) -> tuple[Code, list[Word]]:
    """Start a function, in a module of its own, that takes int64s and returns nothing."""
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [I64] * arity), name)
    code = Code(ir.IRBuilder(function.append_basic_block()))
    return code, [Word(code, each) for each in function.args]


def finished(code: Code) -> binding.ModuleRef:
    code.builder.ret_void()
    return binding.parse_assembly(str(code.builder.module))


def optimize(module: binding.ModuleRef, machine: binding.TargetMachine) -> None:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = binding.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = False  # it takes long, and leaves a tile short of registers
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)


def _this_machine() -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    return binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        binding.get_host_cpu_name(), FEATURES, 2, "static" if IS_X86 else "default", jit=True
    )


class _Compiler:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.functions: dict[str, int] = {}
        self.seconds = 0.0
        self.has_spoken = False
        self._machine = _this_machine()
        self._loader = binding.create_mcjit_compiler(binding.parse_assembly(""), _this_machine())

    def address(
        self, key: str, write: Callable[[str], binding.ModuleRef], depends_on: Path | None = None
    ) -> int:
        """That of the function that `write(name)` defines, which is the same for equal keys."""
        digest = hashlib.sha256(_fingerprint(depends_on) + key.encode()).hexdigest()
        name = f"nbnet_kernel_{digest[:24]}"
        with self.lock:
            if name not in self.functions:
                with interrupts_held():
                    entry = cache.load(f"cpu/{name}") or self._build(name, write)
                    _, _, machine_code = entry.partition(b"\0")
                    self._loader.add_object_file(binding.ObjectFileRef.from_data(machine_code))
                    self._loader.finalize_object()
                    self.functions[name] = self._loader.get_function_address(name)
            return self.functions[name]

    def _build(self, name: str, write: Callable[[str], binding.ModuleRef]) -> bytes:
        started, module = time.perf_counter(), write(name)
        for function in module.functions:
            if not function.is_declaration and function.name != name:
                function.linkage = "internal"  # so that it is dropped once it has been inlined
        optimize(module, self._machine)
        entry = str(module).encode() + b"\0" + self._machine.emit_object(module)
        is_kept = cache.store(f"cpu/{name}", entry)
        self._account(time.perf_counter() - started, is_kept)
        return entry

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
        return _fingerprint(None) + hashlib.sha256(file.read_bytes()).digest()
    own = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    processor = binding.get_process_triple(), binding.get_host_cpu_name(), FEATURES, LANES
    return hashlib.sha256(own + f"{versions} {processor}".encode()).digest()


@dataclass(frozen=True)
class Routine:
    """A function that is generated from the fields of a subclass. Its parameters are words."""

    lanes: int = field(default=LANES, kw_only=True)
    emit: ClassVar[Callable[..., None]]  # `(code, *words)`

    def module(self, name: str) -> binding.ModuleRef:
        code, words = function_of_words(name, len(inspect.signature(self.emit).parameters) - 1)
        code.lanes = self.lanes
        self.emit(code, *words)
        return finished(code)

    @property
    def address(self) -> int:
        return _address_of(self)


@functools.lru_cache(4096)
def _address_of(routine: Routine) -> int:
    return compiler.address(repr(routine), routine.module, Path(inspect.getfile(type(routine))))
