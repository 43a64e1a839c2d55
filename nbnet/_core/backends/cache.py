"""The disk cache of compiled kernels, which may be shared, read-only or damaged.

An entry starts with a hash of its name and the rest. So one that is damaged, or half written, is
never run: it is only compiled again.
"""

import contextlib
import hashlib
import os
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("NBNET_CACHE_DIR"):
        return Path(chosen)
    try:
        from platformdirs import user_cache_path
    except ImportError:
        return Path.home() / ".cache" / "nbnet"
    return user_cache_path("nbnet")


def _seal(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def load(name: str) -> bytes | None:
    """What was stored under this relative path, if it is still whole."""
    with contextlib.suppress(OSError, RuntimeError):  # the latter, if there is no home folder
        entry = (cache_folder() / name).read_bytes()
        if entry[:32] == _seal(name, entry[32:]):
            return entry[32:]
    return None


def store(name: str, content: bytes) -> bool:
    """Whether it could be kept. Others may read it as far as the umask allows."""
    try:
        path = cache_folder() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # it may be another user's, or a link
        with contextlib.suppress(FileExistsError), open(path, "xb") as file:
            file.write(_seal(name, content) + content)
    except (OSError, RuntimeError):
        return False
    return True
