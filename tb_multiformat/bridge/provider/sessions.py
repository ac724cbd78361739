"""Rows of the HParams table, to and from the protocol buffers that carry them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tensorboard.compat.proto import summary_pb2
from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2

from tb_multiformat.model.hparams import without_unset
from tb_multiformat.model.masking import Masker
from tb_multiformat.model.run import Hparam, Run, Status, as_path
from tb_multiformat.runs.jobs import settings_of_parts
from tb_multiformat.runs.rows import by_row_above

PLUGIN = "hparams"
EXPERIMENT_TAG: str = metadata.EXPERIMENT_TAG
START_TAG: str = metadata.SESSION_START_INFO_TAG
END_TAG: str = metadata.SESSION_END_INFO_TAG

HparamTags = Mapping[str, bytes]
"""A run's HParams tags, each with its plugin content."""
Secrets = Callable[[str], Masker]
"""Gives the masker for a run."""

_CODES: dict[Status, int] = {
    "success": api_pb2.STATUS_SUCCESS,
    "failure": api_pb2.STATUS_FAILURE,
    "running": api_pb2.STATUS_RUNNING,
    "unknown": api_pb2.STATUS_UNKNOWN,
}
_STATUSES = {code: status for status, code in _CODES.items()}
_PLAIN_KINDS = ("number_value", "string_value", "bool_value")


@dataclass(frozen=True)
class Session:
    """One run's row of the HParams table, as that plugin's start and end tags hold it."""

    hparams: Mapping[str, Hparam] = field(default_factory=dict)
    status: Status | None = None
    start_time: float | None = None
    end_time: float | None = None
    group: str = ""
    """Sessions of one group share a row. Without one, a session has a row to itself."""
    model_uri: str = ""
    monitor_url: str = ""

    @classmethod
    def decode(cls, hparam_tags: HparamTags) -> Session | None:
        if START_TAG not in hparam_tags:
            return None
        start = _parse(hparam_tags[START_TAG]).session_start_info
        end = _parse(hparam_tags[END_TAG]).session_end_info if END_TAG in hparam_tags else None
        kinds = {name: value.WhichOneof("kind") for name, value in start.hparams.items()}
        return cls(
            {
                n: getattr(start.hparams[n], k)
                for n, k in sorted(kinds.items())
                if k in _PLAIN_KINDS
            },
            _STATUSES.get(end.status, "unknown") if end else None,
            start.start_time_secs or None,
            (end.end_time_secs or None) if end else None,
            start.group_name,
            start.model_uri,
            start.monitor_url,
        )

    def described_by(self, run: Run) -> Session:
        # Lightning joins nested keys with `/` in its event files.
        own = {k: v for k, v in self.hparams.items() if k.replace("/", ".") not in run.hparams}
        return Session(
            {**own, **run.hparams},
            run.status or self.status,
            run.start_time or self.start_time or run.first_time(),
            run.end_time or self.end_time,
            model_uri=self.model_uri,
            monitor_url=self.monitor_url,
        )

    def encode(self) -> dict[str, bytes]:
        data = plugin_data_pb2.HParamsPluginData()
        start = data.session_start_info
        start.group_name, start.start_time_secs = self.group, self.start_time or 0.0
        start.model_uri, start.monitor_url = self.model_uri, self.monitor_url
        values = start.hparams
        for name, value in self.hparams.items():
            if isinstance(value, bool):
                values[name].bool_value = value
            elif isinstance(value, str):
                values[name].string_value = value
            else:
                values[name].number_value = value
        hparam_tags = {START_TAG: data.SerializeToString(deterministic=True)}
        if self.status is not None:
            end = data.session_end_info
            end.status, end.end_time_secs = _CODES[self.status], self.end_time or 0.0
            hparam_tags[END_TAG] = data.SerializeToString()
        return hparam_tags


def hparam_tags_of(events: Any, ctx: Any, experiment_id: str) -> dict[str, HparamTags]:
    listed = events.list_tensors(ctx, experiment_id=experiment_id, plugin_name=PLUGIN)
    return {run: {tag: s.plugin_content for tag, s in tags.items()} for run, tags in listed.items()}


def sessions_of(
    runs: Mapping[str, Run], native: Mapping[str, HparamTags], secrets: Secrets | None = None
) -> dict[str, Session]:
    """Where logs and event files both describe a row they merge, and the logs win."""
    sessions = {}
    for name, hparam_tags in native.items():
        if session := Session.decode(hparam_tags):
            masker = secrets(name) if secrets else Masker()
            hparams = masker.hparams(without_unset(session.hparams))
            sessions[name] = replace(session, hparams=hparams)
    logged = {name: run for name, run in runs.items() if run.is_row}
    if sessions:
        _fold_into_jobs(sessions, logged)
    blank = Session()
    for name, run in logged.items():
        sessions[name] = sessions.get(name, blank).described_by(run)
    return sessions


def _fold_into_jobs(sessions: dict[str, Session], logged: Mapping[str, Run]) -> None:
    """A logger's own session, as `add_hparams` writes in a subfolder, is part of its job's row."""
    rows = {as_path(name): name for name in logged}
    for path, names in by_row_above(sessions.keys() - logged.keys(), rows).items():
        job = rows[path]
        if len(names) > 1 and not logged[job].id:
            continue  # A project's folder, with experiments below it.
        own = sessions.get(job, Session())
        parts = (sessions[name].hparams for name in names)
        if (hparams := settings_of_parts(logged[job], parts, in_event_files=True)) is not None:
            for name in names:
                del sessions[name]
            sessions[job] = replace(own, hparams={**hparams, **own.hparams})
        else:
            for name in names:
                inherited = {**logged[job].hparams, **sessions[name].hparams}
                sessions[name] = replace(sessions[name], hparams=inherited)


def declared_experiments(native: Mapping[str, HparamTags]) -> list[Any]:
    distinct = dict.fromkeys(hparam_tags.get(EXPERIMENT_TAG) for hparam_tags in native.values())
    return [_parse(content).experiment for content in distinct if content]


def encode_experiment(experiment: Any) -> bytes:
    return bytes(plugin_data_pb2.HParamsPluginData(experiment=experiment).SerializeToString())


def summary_metadata(content: bytes) -> Any:
    described = summary_pb2.SummaryMetadata(data_class=summary_pb2.DATA_CLASS_TENSOR)
    described.plugin_data.plugin_name, described.plugin_data.content = PLUGIN, content
    return described


def _parse(content: bytes) -> Any:
    return plugin_data_pb2.HParamsPluginData.FromString(content)
