"""Cut the sample of Fashion-MNIST that nbnet carries: the first images of each class, in order.

    python tools/cut_fashion_mnist_sample.py FOLDER

FOLDER holds the four full idx files, as Debian's package dataset-fashion-mnist installs them.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np

from nbnet._core.formats.idx import idx_header
from nbnet.gluon.data import vision

PER_CLASS = {"train": 500, "t10k": 100}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--to", type=Path, default=Path(vision.__file__).with_name("sample"))
    arguments = parser.parse_args()
    for part, count in PER_CLASS.items():
        images, labels = vision.FashionMNIST(arguments.folder, train=part == "train")[:]
        chosen = np.sort(np.concatenate([np.flatnonzero(labels == c)[:count] for c in range(10)]))
        files = {"images-idx3": images.asnumpy()[chosen, ..., 0], "labels-idx1": labels[chosen]}
        for kind, values in files.items():
            content = idx_header(values) + values.astype(np.uint8).tobytes()
            path = arguments.to / f"{part}-{kind}-ubyte.gz"
            path.write_bytes(gzip.compress(content, mtime=0))
            print(f"{path.name}: {len(values)} items, {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
