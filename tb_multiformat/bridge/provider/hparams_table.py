"""One HParams table over logs and event files.

The plugin takes its columns from the first experiment tag that it meets, and fails to sort a
column of mixed types. So there is one such tag, for all runs, and each hparam has one type.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tensorboard.plugins.hparams import api_pb2

from tb_multiformat.bridge.provider import best, sessions
from tb_multiformat.bridge.provider.sessions import HparamTags, Session
from tb_multiformat.model.hparams import settle_types
from tb_multiformat.model.run import Hparam, Run, as_path
from tb_multiformat.store.rows import nearest_row
from tb_multiformat.tables.vocabulary import direction_of, is_held_out, is_metric

_MOST_GROUPED_COLUMNS = 1000
"""The plugin's work is rows times columns, and one row may have thousands of runs below it."""

Column = tuple[str, str]
"""A metric's group, which is a run's path below its row, and its tag."""
Directions = Callable[[str], Mapping[str, str]]
"""Gives the `[best]` settings that apply to a run."""


@dataclass(frozen=True)
class HparamsTable:
    """The tags from which TensorBoard's HParams plugin builds its table."""

    hparam_tags: Mapping[str, HparamTags]
    rows: Collection[str]
    """The paths of the runs that are rows."""

    def for_stock_provider(self, native: Mapping[str, HparamTags]) -> Mapping[str, HparamTags]:
        """Without the experiment tag where the plugin finds the same columns by itself.

        The tag would hide the columns of any other runs that these are later shown with.
        """
        has_root = any(as_path(name) != name for name in self.hparam_tags)
        if has_root or sessions.declared_experiments(native):
            return self.hparam_tags
        return {
            name: {tag: each for tag, each in hparam_tags.items() if tag != sessions.EXPERIMENT_TAG}
            for name, hparam_tags in self.hparam_tags.items()
        }


def build_table(
    runs: Mapping[str, Run],
    native: Mapping[str, HparamTags],
    native_tags: Mapping[str, Iterable[str]],
    regroup: Callable[[dict[str, Session]], dict[str, Session]] | None = None,
    directions: Directions | None = None,
) -> HparamsTable:
    """Without `directions`, which are the settings' own, there are no best columns."""
    found = sessions.sessions_of(runs, native)
    if regroup:
        found = regroup(found)
    if not found:
        return HparamsTable(native, ())
    tags = {name: {*run.series} for name, run in runs.items()}
    for name, more in native_tags.items():
        tags.setdefault(name, set()).update(more)
    found |= dict.fromkeys(_mistaken_for_rows(tags, found), Session())
    settled = settle_types(session.hparams for session in found.values())
    found = {n: replace(s, hparams=h) for (n, s), h in zip(found.items(), settled, strict=True)}
    rows = {as_path(name) for name in found}
    experiment = _experiment(found.values(), _columns(tags, rows, directions), native)
    hparam_tags = {name: session.encode() for name, session in found.items()}
    hparam_tags[min(hparam_tags)][sessions.EXPERIMENT_TAG] = sessions.encode_experiment(experiment)
    return HparamsTable(hparam_tags, rows)


def _mistaken_for_rows(names: Iterable[str], found: Collection[str]) -> list[str]:
    """The run table matches by string prefix: without a row, `run10` shows `run1`'s hparams."""
    rows = {as_path(name) for name in found}
    loose = (name for name in names if nearest_row(name, rows) is None)
    return [name for name in loose if any(name[:end] in found for end in range(len(name)))]


def _columns(
    tags: Mapping[str, Collection[str]], rows: Collection[str], directions: Directions | None
) -> list[Column]:
    """What people compare comes first, because the dashboard opens with five columns."""
    by_group: dict[str, Counter[str]] = {}
    settings: dict[int, Mapping[str, str]] = {}
    for name, own in tags.items():
        if (row := nearest_row(name, rows)) is not None:
            by_group.setdefault(as_path(name)[len(row) :].lstrip("/"), Counter()).update(own)
            if directions:
                each = directions(name)
                settings[id(each)] = each
    declared = {tag for each in settings.values() for tag in each}
    counts = {(group, tag): n for group, own in by_group.items() for tag, n in own.items()}

    def order(column: Column) -> tuple[bool, bool, int, Column]:
        group, tag = column
        is_score = is_metric(tag) or direction_of(tag) is not None or tag in declared
        is_checked = is_score and (is_held_out(tag) or is_held_out(group))
        return not is_checked, not is_score, -counts[column], column

    columns: list[Column] = []
    steps: list[Column] = []
    grouped = 0
    for group, tag in sorted(counts, key=order):
        grouped += bool(group)
        if group and grouped > _MOST_GROUPED_COLUMNS:
            continue
        columns.append((group, tag))
        if any(best.has_column(group, tag, each) for each in settings.values()):
            columns.append((group, best.VALUE + tag))
            steps.append((group, best.STEP + tag))
    return list(dict.fromkeys(columns + steps))


def _experiment(
    rows: Collection[Session], columns: list[Column], native: Mapping[str, HparamTags]
) -> Any:
    """Titles and descriptions that event files declare are kept."""
    declared = sessions.declared_experiments(native)
    hparams = {info.name: info for each in declared for info in each.hparam_infos}
    metrics = {(i.name.group, i.name.tag): i for each in declared for i in each.metric_infos}
    experiment = declared[0] if declared else api_pb2.Experiment()
    union = api_pb2.Experiment(
        name=experiment.name,
        description=experiment.description,
        user=experiment.user,
        time_created_secs=experiment.time_created_secs,
    )
    values: dict[str, list[Hparam]] = {}
    for row in rows:
        for name, value in row.hparams.items():
            values.setdefault(name, []).append(value)
    for name, taken in values.items():
        info = union.hparam_infos.add(name=name)
        _describe(info, sorted(set(taken)))
        if name in hparams:
            info.display_name = hparams[name].display_name
            info.description = hparams[name].description
    for group, tag in columns:
        named = api_pb2.MetricInfo(name=api_pb2.MetricName(group=group, tag=tag))
        union.metric_infos.append(metrics.get((group, tag), named))
    return union


def _describe(info: Any, distinct: list[Hparam]) -> None:
    info.differs = len(distinct) > 1
    if isinstance(distinct[0], bool | str):
        is_text = isinstance(distinct[0], str)
        info.type = api_pb2.DATA_TYPE_STRING if is_text else api_pb2.DATA_TYPE_BOOL
        info.domain_discrete.extend(distinct)
    else:
        info.type = api_pb2.DATA_TYPE_FLOAT64
        info.domain_interval.min_value, info.domain_interval.max_value = distinct[0], distinct[-1]
