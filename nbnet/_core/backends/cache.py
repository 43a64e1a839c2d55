"""Where compiled kernels are kept."""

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
