"""PTX and C made into shared libraries, which are kept in nbnet's cache folder."""

import ctypes
import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from nbnet._core.backends.cache import cache_folder

from .translation import translate

HERE = Path(__file__).parent
_GCC = ["gcc", "-shared", "-fPIC", "-pipe", "-w", f"-I{HERE}", "-Werror=implicit"]
_GCC += ["-fwrapv", "-fno-strict-aliasing", "-frounding-math", "-ffp-contract=off"]


@functools.cache
def _fingerprint() -> bytes:
    files = [*HERE.glob("*.[ch]"), *HERE.glob("*.py"), *HERE.glob("instructions/*.py")]
    return b"".join(path.read_bytes() for path in sorted(files))


@functools.cache
def _ptxas() -> str:
    in_wheels = [found for root in sys.path for found in Path(root).glob("nvidia/*/bin/ptxas")]
    return str(in_wheels[0]) if in_wheels else shutil.which("ptxas") or "ptxas"


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{Path(command[0]).name} failed: {done.stderr[:2000]}")


def _library(key: str, build: Callable[[Path], None], mode: int = 0) -> ctypes.CDLL:
    """`build(folder)` leaves `built.so` there."""
    digest = hashlib.sha256(_fingerprint() + key.encode()).hexdigest()
    path = cache_folder() / "ptx-runner" / f"{digest[:24]}.so"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            build(Path(folder))
            os.replace(Path(folder, "built.so"), path)
    return ctypes.CDLL(str(path), mode)


@functools.cache
def machine_library() -> ctypes.CDLL:
    sources = [str(path) for path in HERE.glob("*.c")]
    command = [*_GCC, "-O2", *sources, "-o", "built.so", "-lm"]
    return _library("machine", functools.partial(_run, command), ctypes.RTLD_GLOBAL)


def kernel_library(ptx: str, entry: str) -> ctypes.CDLL:
    """As a driver would, it first makes a cubin, so that invalid PTX fails."""
    # Numba's names differ from run to run, though the code is the same.
    plain = re.sub(r"^\.common .*NumbaEnv.*$", "", ptx.replace(entry, "entry"), flags=re.MULTILINE)

    def build(folder: Path) -> None:
        (folder / "kernel.ptx").write_text(ptx)
        _run([_ptxas(), "-arch=sm_90", "kernel.ptx"], folder)
        (folder / "kernel.c").write_text(translate(plain))
        _run([*_GCC, "-O0", "kernel.c", "-o", "built.so", "-lm"], folder)

    machine_library()
    return _library(plain, build)
