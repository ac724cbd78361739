"""A trial as a run. Optuna names neither trials nor values, so these names are ours."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tb_multiformat.infer.clocks import ISO, parse_date
from tb_multiformat.layouts.trackers.records import scores
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.run import Hparam, Run, status_named
from tb_multiformat.model.series import Series

INTERMEDIATE = "intermediate_value"
METRIC_NAMES = "study:metric_names"
"""The system attribute of a study that `set_metric_names` sets."""


def hparam(name: str, stored: float, distribution_json: str) -> dict[str, Hparam]:
    """Every param is stored as a float, and a categorical one as its place among the choices."""
    distribution = json.loads(distribution_json)
    if choices := distribution.get("attributes", {}).get("choices"):
        return flatten_hparams({name: choices[int(stored)]})
    is_whole = distribution.get("name", "").startswith("Int")
    return flatten_hparams({name: int(stored) if is_whole else stored})


def local_seconds(text: object) -> float | None:
    """An ISO date, which is local time unless it has a zone."""
    seconds = parse_date(str(text), ISO)
    return None if math.isnan(seconds) else seconds


@dataclass
class Trial:
    """All that is known of a trial but its intermediate values."""

    id: int
    number: int
    state: str
    started: float | None = None
    ended: float | None = None
    hparams: dict[str, Hparam] = field(default_factory=dict)
    values: Sequence[float] = ()
    """One for each objective."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """The user's."""

    def as_run(self, study: str, objectives: Sequence[str], curves: Mapping[str, Series]) -> Run:
        """Its values have no times of their own, and take the trial's."""
        time = self.ended or self.started or 0.0
        # An attribute called `value` would give a pruned trial a result.
        attributes = {
            f"user_attrs/{name}" if name in ("value", *objectives) else name: each
            for name, each in self.attributes.items()
        }
        results = {**attributes, **dict(zip(objectives, self.values, strict=False))}
        for place, value in enumerate(self.values):
            results[f"value/{place}" if len(self.values) > 1 else "value"] = value
        timed = {tag: replace(each, wall_times=time) for tag, each in curves.items()}
        return Run(
            name=f"{study}/{self.number}",
            series={**scores(results, 0, time), **timed},
            hparams=dict(self.hparams),
            status=status_named(self.state),
            start_time=self.started,
            end_time=self.ended,
            id=str(self.id),
        )
