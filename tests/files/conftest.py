import io

import numpy as np
import pytest
from PIL import Image

import nbnet as mx


def encoded(pixels, kind="PNG", mode=None):
    image, file = Image.fromarray(pixels), io.BytesIO()
    (image.convert(mode) if mode else image).save(file, kind, quality=100, subsampling=0)
    return file.getvalue()


@pytest.fixture
def pictures():
    """Five RGB images, 8 pixels wide and 5 to 9 high."""
    rng = np.random.default_rng(0)
    return [rng.integers(0, 256, (5 + index, 8, 3), "uint8") for index in range(5)]


@pytest.fixture
def write_records(tmp_path, pictures):
    """Packs the first pictures under these labels, and gives the keywords that name the files."""

    def write(labels):
        files = {"path_imgidx": tmp_path / "set.idx", "path_imgrec": tmp_path / "set.rec"}
        with mx.recordio.MXIndexedRecordIO(*files.values(), "w") as writer:
            for key, (label, pixels) in enumerate(zip(labels, pictures, strict=False)):
                writer.write_idx(key, mx.recordio.pack((0, label, key, 0), encoded(pixels)))
        return files

    return write
