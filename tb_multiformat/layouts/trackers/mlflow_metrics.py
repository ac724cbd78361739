"""From the values that MLflow stores to series, alike for its files and its database."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tb_multiformat.formats.resumable import Curves
from tb_multiformat.model.run import join
from tb_multiformat.model.series import Series


class Dataset(NamedTuple):
    """What a value was measured on. Both fields are empty where the job did not say."""

    name: str = ""
    digest: str = ""


NO_DATASET = Dataset()


@dataclass
class Metrics:
    """Keeps data sets apart, and numbers the values of a metric that was never given a step.

    MLflow stores a missing step as 0. Whether a real step will follow is not known yet, so such
    values are kept both ways.
    """

    numbered: Counter[tuple[str, Dataset, str]] = field(default_factory=Counter)
    """For each run, data set and key, how many values have been given a number."""
    datasets: dict[str, set[Dataset]] = field(default_factory=dict)
    """By run."""

    def add(self, run: str, dataset: Dataset, key: str, points: Series, curves: Curves) -> None:
        """`points` are in the order of their logging."""
        if dataset != NO_DATASET:
            self.datasets.setdefault(run, set()).add(dataset)
        curves.add(_place(run, dataset, "stepped"), key, points)
        if not points.steps.any():
            numbers = self.numbered[run, dataset, key] + np.arange(points.count)
            curves.add(_place(run, dataset, "numbered"), key, replace(points, steps=numbers))
            self.numbered[run, dataset, key] += points.count

    def series(self, run: str, curves: Curves) -> dict[str, Series]:
        by_key: dict[str, dict[Dataset, Series]] = {}
        for dataset in (NO_DATASET, *sorted(self.datasets.get(run, ()))):
            numbered = curves.of(_place(run, dataset, "numbered"))
            for key, stepped in curves.of(_place(run, dataset, "stepped")).items():
                shown = stepped if stepped.steps.any() else numbered[key]
                by_key.setdefault(key, {})[dataset] = shown
        return {
            join(key, _label(dataset, list(each))): series
            for key, each in by_key.items()
            for dataset, series in each.items()
        }


def _place(run: str, dataset: Dataset, kind: str) -> str:
    return "\0".join((run, *dataset, kind))


def _label(dataset: Dataset, datasets: list[Dataset]) -> str:
    """The least that tells it from the others. Those that nobody named are all `dataset`."""
    if len(datasets) == 1:
        return ""
    has_namesake = sum(other.name == dataset.name for other in datasets) > 1
    return f"{dataset.name}-{dataset.digest}" if has_namesake else dataset.name
