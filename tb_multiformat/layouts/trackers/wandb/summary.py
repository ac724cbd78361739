"""What a job put in its run's summary."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tb_multiformat.layouts.trackers.logged_media import LoggedMedia
from tb_multiformat.layouts.trackers.record_log import text
from tb_multiformat.layouts.trackers.records import scores
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.series import Series


@dataclass
class Summary:
    """W&B's summary, less the latest values of the history, which the curves show."""

    values: dict[str, Any] = field(default_factory=dict)

    def change(self, record: Any) -> None:
        for item in record.updates:
            if not item.from_history and not (item.nested_key or [item.key])[0].startswith(b"_"):
                holder, key = self._place(item)
                holder[key] = json.loads(text(item.json) or "null")
        for item in record.removals:
            holder, key = self._place(item)
            holder.pop(key, None)

    def _place(self, item: Any) -> tuple[dict[str, Any], str]:
        *path, key = map(text, item.nested_key or [item.key])
        holder = self.values
        for part in path:
            if not isinstance(holder.get(part), dict):
                holder[part] = {}
            holder = holder[part]
        return holder, key

    def give_way_to(self, logged: Iterable[str]) -> None:
        """A logged value replaces the summary's, but not aggregates such as `{"max": 0.9}`."""
        for key in self.values.keys() & logged:
            if not isinstance(self.values[key], dict):
                del self.values[key]

    def beside(
        self,
        history: Mapping[str, Series],
        step: int,
        time: float,
        media: LoggedMedia,
        notices: list[Notice],
    ) -> dict[str, Series]:
        """Its numbers. One that was set over a curve's last value is `summary/<tag>`.

        What is no number goes to `media`.
        """
        found = {}
        numbers = media.take("", step, time, self.values, notices)
        for tag, score in scores(numbers, step, time).items():
            if tag not in history:
                found[tag] = score
            elif not np.array_equal(score.values, history[tag].values[-1:], equal_nan=True):
                found[f"summary/{tag}"] = score
        return found
