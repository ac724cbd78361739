"""One HParams table over logs and event files.

The plugin takes its columns from the first experiment tag that it meets, and fails to sort a
column of mixed types. So there is one such tag, for all runs, and each hparam has one type.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tensorboard.plugins.hparams import api_pb2

from tb_multiformat.bridge.provider import sessions
from tb_multiformat.bridge.provider.columns import (
    Column,
    Directions,
    leading_hparams,
    metric_columns,
    only_logs,
)
from tb_multiformat.bridge.provider.sessions import HparamTags, Session
from tb_multiformat.model.hparams import settle_types, values_by_hparam
from tb_multiformat.model.run import Hparam, Run, as_path
from tb_multiformat.runs.rows import nearest_row


@dataclass(frozen=True)
class HparamsTable:
    """The tags from which TensorBoard's HParams plugin builds its table."""

    hparam_tags: Mapping[str, HparamTags]
    rows: Collection[str]
    """The paths of the runs that are rows."""
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    """For a row's path, its only log's run, which has to answer for the row's plain columns."""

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
    secrets: sessions.Secrets | None = None,
) -> HparamsTable:
    """`directions` are the settings' own. Without them, the table is for a stock provider.

    It then has only columns that are plain tags: no best ones, and no stand-ins.
    """
    found = sessions.sessions_of(runs, native, secrets)
    if regroup:
        found = regroup(found)
    if not found:
        return HparamsTable(native, ())
    tags = {name: {*run.series} for name, run in runs.items()}
    for name, more in native_tags.items():
        tags.setdefault(name, set()).update(more)
    found |= dict.fromkeys(_mistaken_for_rows(tags, found), Session())
    settled = settle_types(session.hparams for session in found.values())
    for (name, session), hparams in zip([*found.items()], settled, strict=True):
        if hparams != session.hparams:
            found[name] = replace(session, hparams=hparams)
    rows = {as_path(name) for name in found}
    stand_ins = only_logs(runs, tags, rows) if directions else {}
    columns = metric_columns(tags, rows, stand_ins, directions)
    experiment = _experiment(found, columns, native)
    hparam_tags = {name: session.encode() for name, session in found.items()}
    hparam_tags[min(hparam_tags)][sessions.EXPERIMENT_TAG] = sessions.encode_experiment(experiment)
    return HparamsTable(hparam_tags, rows, stand_ins)


def _mistaken_for_rows(names: Iterable[str], found: Collection[str]) -> list[str]:
    """The run table matches by string prefix: without a row, `run10` shows `run1`'s hparams."""
    rows = {as_path(name) for name in found}
    loose = (name for name in names if nearest_row(name, rows) is None)
    return [name for name in loose if any(name[:end] in found for end in range(len(name)))]


def _experiment(
    rows: Mapping[str, Session], columns: list[Column], native: Mapping[str, HparamTags]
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
    settings = {name: row.hparams for name, row in rows.items()}
    values = values_by_hparam(settings.values())
    leading = leading_hparams(settings, values)
    for name, taken in values.items():
        info = union.hparam_infos.add(name=name, differs=name in leading)
        _describe(info, sorted(set(taken)))
        if name in hparams:
            info.display_name = hparams[name].display_name
            info.description = hparams[name].description
    for group, tag in columns:
        named = api_pb2.MetricInfo(name=api_pb2.MetricName(group=group, tag=tag))
        union.metric_infos.append(metrics.get((group, tag), named))
        if group and not (info := union.metric_infos[-1]).display_name:
            info.display_name = f"{group}.{tag}"  # A download would head it with the tag alone.
    return union


def _describe(info: Any, distinct: list[Hparam]) -> None:
    if isinstance(distinct[0], bool | str):
        is_text = isinstance(distinct[0], str)
        info.type = api_pb2.DATA_TYPE_STRING if is_text else api_pb2.DATA_TYPE_BOOL
        info.domain_discrete.extend(distinct)
    else:
        info.type = api_pb2.DATA_TYPE_FLOAT64
        info.domain_interval.min_value, info.domain_interval.max_value = distinct[0], distinct[-1]
