"""Our charts in the Custom Scalars dashboard, which merges them with any layout of the user's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

import numpy as np
from tensorboard.data import provider
from tensorboard.plugins.custom_scalar import layout_pb2, metadata

from tb_multiformat.bridge.provider.mean_runs import LOWER, UPPER, MeanRuns
from tb_multiformat.bridge.provider.renaming import ByRunAndTag
from tb_multiformat.bridge.provider.scalars import Query, Scalars
from tb_multiformat.bridge.provider.unit_tags import Curve, UnitTags, tag_in
from tb_multiformat.infer.names import classify
from tb_multiformat.reports.describe import scores_first
from tb_multiformat.store.snapshot import Snapshot

PLUGIN: str = metadata.PLUGIN_NAME
TAG: str = metadata.CONFIG_SUMMARY_TAG
RUN = "~tb-multiformat"
"""Holds the layout, and is not listed. Layouts merge in order of run, so the user's comes first."""

_WORD = re.compile(r"[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_INTERVALS = ("epoch", "step")
"""Lightning logs `train_loss_epoch` and `train_loss_step` beside `val_loss`."""


class Layout:
    """A band for each tag of the mean runs, and a chart for each metric with a held-out twin."""

    def __init__(self, scalars: Scalars, means: MeanRuns, unit_tags: UnitTags) -> None:
        self._scalars, self._means, self._unit_tags = scalars, means, unit_tags
        self._logs_pair: tuple[Snapshot | None, bool] = None, False

    def has_charts(self, snapshot: Snapshot, query: Query) -> bool:
        """Event files get charts only beside logs that have some, or under `group_over`."""
        known, has_pairs = self._logs_pair
        if known is not snapshot:
            has_pairs = bool(_curves_to_pair((n, run.series) for n, run in snapshot.runs.items()))
            self._logs_pair = snapshot, has_pairs
        return has_pairs or bool(self._means.groups(snapshot, query))

    def listing(self, snapshot: Snapshot, query: Query) -> ByRunAndTag:
        if not self._is_asked_for(snapshot, query):
            return {}
        series = provider.TensorTimeSeries(
            max_step=0, max_wall_time=0.0, plugin_content=b"", description="", display_name=""
        )
        return {RUN: {TAG: series}}

    def tensors(self, snapshot: Snapshot, query: Query) -> ByRunAndTag:
        if not self._is_asked_for(snapshot, query):
            return {}
        everything = Query(query.ctx, query.experiment_id)
        logged = self._scalars.listing(snapshot, everything)
        means = self._means.listing(snapshot, everything)
        curves = self._unit_tags.curves(snapshot, everything, logged | means)
        pairs = self._by_unit(snapshot, _curves_to_pair(logged.items()), curves)
        banded = {tag for tags in means.values() for tag in tags}
        content = np.array(_encode(pairs, banded), dtype=object)
        return {RUN: {TAG: [provider.TensorDatum(0, 0.0, content)]}}

    def _by_unit(
        self, snapshot: Snapshot, pairs: dict[str, list[str]], curves: Iterable[Curve]
    ) -> dict[str, list[str]]:
        """A metric that is logged in several units gets a chart for each that does not convert."""
        metrics = {tag: metric for metric, tags in pairs.items() for tag in tags}
        by_metric: dict[str, list[Curve]] = {}
        for curve in (curve for curve in curves if curve.tag in metrics):
            by_metric.setdefault(metrics[curve.tag], []).append(curve)
        mixed = {m: each for m, each in by_metric.items() if len({c.unit for c in each}) > 1}
        charts = {metric: {*tags} for metric, tags in pairs.items() if metric not in mixed}
        for metric, each in mixed.items():
            for curve in each:
                unit = curve.shown_unit(snapshot)
                charts.setdefault(tag_in(metric, unit), set()).add(tag_in(curve.tag, unit))
        self._unit_tags.served = {tag for metric in mixed for tag in pairs[metric]}
        return {title: sorted(tags) for title, tags in charts.items()}

    def _is_asked_for(self, snapshot: Snapshot, query: Query) -> bool:
        is_named = (query.runs is None or RUN in query.runs) and bool(query.pick({TAG: None}))
        return is_named and self.has_charts(snapshot, query)


def _paired_tags(tags: Iterable[str], split_runs_tags: Collection[str]) -> dict[str, list[str]]:
    """For each metric that has both, its training and its held-out tags.

    `split_runs_tags` are those that a run such as `train` and one such as `val` both have.
    """
    by_metric: dict[str, list[str]] = {}
    held_out = set()
    for tag in sorted(tags):
        words = _WORD.findall(_CAMEL_HUMP.sub(" ", tag).lower())
        rest = [word for word in words if not classify(word).is_split]
        if len(rest) > 1 and rest[-1] in _INTERVALS:
            rest.pop()
        by_metric.setdefault("_".join(rest), []).append(tag)
        if classify(tag).is_held_out:
            held_out.add(tag)
    return {
        metric: each
        for metric, each in by_metric.items()
        if metric
        and (
            0 < len(held_out.intersection(each)) < len(each)
            or any(t in split_runs_tags for t in each)
        )
    }


def _curves_to_pair(tags_by_run: Iterable[tuple[str, Collection[str]]]) -> dict[str, list[str]]:
    tags: set[str] = set()
    in_training: set[str] = set()
    in_held_out: set[str] = set()
    for name, own in tags_by_run:
        tags.update(own)
        if (leaf := classify(name.rpartition("/")[2])).is_split:
            (in_held_out if leaf.is_held_out else in_training).update(own)
    return _paired_tags(tags, in_training & in_held_out)


def _encode(pairs: dict[str, list[str]], banded: Collection[str]) -> bytes:
    layout = layout_pb2.Layout()
    if banded:
        category = layout.category.add(title="Seeds: mean ± standard deviation")
        for tag in sorted(banded, key=scores_first):
            chart = category.chart.add(title=tag)
            chart.margin.series.add(value=tag, lower=tag + LOWER, upper=tag + UPPER)
    if pairs:
        category = layout.category.add(title="Training and validation")
        for metric in sorted(pairs, key=scores_first):
            chart = category.chart.add(title=metric)
            chart.multiline.tag.extend(f"^{re.escape(tag)}$" for tag in pairs[metric])
    return bytes(layout.SerializeToString())
