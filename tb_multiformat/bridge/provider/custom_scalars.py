"""Our charts in the Custom Scalars dashboard, which merges them with any layout of the user's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from tensorboard.plugins.custom_scalar import layout_pb2, metadata

from tb_multiformat.bridge.provider.mean_runs import LOWER, UPPER
from tb_multiformat.tables.vocabulary import (
    HELD_OUT_SPLITS,
    SPLITS,
    direction_of,
    is_held_out,
    is_metric,
)

PLUGIN: str = metadata.PLUGIN_NAME
TAG: str = metadata.CONFIG_SUMMARY_TAG
RUN = "~tb-multiformat"
"""Holds the layout, and is not listed. Layouts merge in order of run, so the user's comes first."""

_WORD = re.compile(r"[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_INTERVALS = ("epoch", "step")
"""Lightning logs `train_loss_epoch` and `train_loss_step` beside `val_loss`."""


def paired_tags(tags: Iterable[str], split_runs_tags: Collection[str]) -> dict[str, list[str]]:
    """For each metric that has both, its training and its held-out tags.

    `split_runs_tags` are those that a run such as `train` and one such as `val` both have.
    """
    by_metric: dict[str, list[str]] = {}
    held_out = set()
    for tag in sorted(tags):
        words = _WORD.findall(_CAMEL_HUMP.sub(" ", tag).lower())
        rest = [word for word in words if word not in SPLITS]
        if len(rest) > 1 and rest[-1] in _INTERVALS:
            rest.pop()
        by_metric.setdefault("_".join(rest), []).append(tag)
        if not HELD_OUT_SPLITS.isdisjoint(words):
            held_out.add(tag)
    return {
        metric: each
        for metric, each in by_metric.items()
        if metric
        and (0 < len(held_out.intersection(each)) < len(each) or any(t in split_runs_tags for t in each))
    }


def curves_to_pair(tags_by_run: Iterable[tuple[str, Collection[str]]]) -> dict[str, list[str]]:
    tags: set[str] = set()
    in_training: set[str] = set()
    in_held_out: set[str] = set()
    for name, own in tags_by_run:
        tags.update(own)
        if (leaf := name.rpartition("/")[2].lower()) in SPLITS:
            (in_held_out if leaf in HELD_OUT_SPLITS else in_training).update(own)
    return paired_tags(tags, in_training & in_held_out)


def encode_layout(pairs: dict[str, list[str]], banded: Collection[str]) -> bytes:
    layout = layout_pb2.Layout()
    if banded:
        category = layout.category.add(title="Seeds: mean ± standard deviation")
        for tag in sorted(banded, key=_scores_first):
            chart = category.chart.add(title=tag)
            chart.margin.series.add(value=tag, lower=tag + LOWER, upper=tag + UPPER)
    if pairs:
        category = layout.category.add(title="Training and validation")
        for metric in sorted(pairs, key=_scores_first):
            chart = category.chart.add(title=metric)
            chart.multiline.tag.extend(f"^{re.escape(tag)}$" for tag in pairs[metric])
    return bytes(layout.SerializeToString())


def _scores_first(tag: str) -> tuple[bool, bool, str]:
    return not (is_metric(tag) or direction_of(tag)), not is_held_out(tag), tag
