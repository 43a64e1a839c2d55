"""Image data sets, and transforms for their samples."""

from . import datasets, transforms
from .datasets import (
    CIFAR10,
    CIFAR100,
    MNIST,
    FashionMNIST,
    FashionMNISTSample,
    ImageFolderDataset,
    ImageRecordDataset,
)
