"""What each data set's files must hash to. A file has one checksum for each place that serves it.

Those of 40 digits are SHA-1, as MXNet 1.9.1 asks of Gluon's store. Those of 64 are SHA-256, as
TensorFlow Datasets lists them for the other sources.
"""

CHECKSUMS = {
    "mnist/train-images-idx3-ubyte.gz": (
        "6c95f4b05d2bf285e1bfb0e7960c31bd3b3f8a7d",
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    ),
    "mnist/train-labels-idx1-ubyte.gz": (
        "2a80914081dc54586dbdf242f9805a6b8d2a15fc",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    ),
    "mnist/t10k-images-idx3-ubyte.gz": (
        "c3a25af1f52dad7f726cce8cacb138654b760d48",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    ),
    "mnist/t10k-labels-idx1-ubyte.gz": (
        "763e7fa3757d93b0cdec073cef058b2004252c17",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    ),
    "cifar10/cifar-10-binary.tar.gz": (
        "fab780a1e191a7eda0f345501ccd62d20f7ed891",
        "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
    ),
    "cifar100/cifar-100-binary.tar.gz": (
        "a0bb982c76b83111308126cc779a992fa506b90b",
        "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
    ),
    "wikitext-2/wikitext-2-v1.zip": ("3c914d17d80b1459be871a5039ac23e752a53cbe",),
    "wikitext-103/wikitext-103-v1.zip": ("0aec09a7537b58d4bb65362fee27650eeaba625a",),
}
