"""Further data sets and samplers."""

from . import sampler, text
from .sampler import IntervalSampler
