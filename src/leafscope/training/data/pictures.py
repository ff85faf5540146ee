"""The earlier name of `dataset`."""

from leafscope.training.data.dataset import TrainingDataset

Pictures = TrainingDataset
