"""Image data sets, and transforms for their samples."""

from . import datasets, transforms
from .datasets import MNIST, FashionMNIST, FashionMNISTSample, ImageFolderDataset
