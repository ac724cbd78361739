"""Gives each launch in a console log the settings that it printed, and its status."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile

from tb_multiformat.formats.console import endings, prefixes, settings
from tb_multiformat.infer.constants import as_hparams, constant_columns
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.printed.evidence import PrintedEvidence
from tb_multiformat.infer.printed.plan import PrintedPlan
from tb_multiformat.model.printout import Kind
from tb_multiformat.model.run import Hparam, Run, Status
from tb_multiformat.reading.passes import Pass

_FATAL = Kind(mark="fatal")


def described_runs(
    passes: Sequence[Pass], plan: PrintedPlan, evidence: PrintedEvidence
) -> Iterator[Run]:
    """A launch has the settings at the top of the log, and those since the launch before it."""
    passes = [each for each in passes if each.lines]
    spans = [(each.lines[0], each.lines[-1]) for each in passes]
    texts = evidence.texts
    printed = [(line, name) for line, name in plan.setting_lines if line in texts]
    start = max(min(spans, default=(0,))[0], plan.start)
    known = {name for line, name in printed if line < start}
    top = _hparams(texts[line] for line, _ in printed if line < start)
    errors = evidence.tables[_FATAL].line_numbers.tolist() if _FATAL in evidence.tables else []
    last_error = evidence.last_lines.get(_FATAL, 0)
    ends_in_error = bool(last_error) and endings.ends_in_error(evidence.rows - last_error)
    for each, (first, last) in zip(passes, spans, strict=True):
        previous = max((end for _, end in spans if end < first), default=first)
        following = min((start for start, _ in spans if start > last), default=None)
        between = (each for each in printed if previous < each[0] < first)
        # What comes before the first known setting is the last launch's closing remarks.
        own = _hparams(
            texts[line] for line, _ in dropwhile(lambda e: known and e[1] not in known, between)
        )
        status: Status | None = "unknown" if ends_in_error and following else None
        if following is None:
            has_failed = ends_in_error and last_error > max(end for _, end in spans)
        else:
            has_failed = any(last < line < following for line in errors)
        scores = {tag for tag in plan.table.units if classify(tag).is_score}
        given = {name: value for name, value in (top | own).items() if name not in scores}
        hparams = _constant_settings(each.run) | given | dict(each.run.hparams)
        yield replace(each.run, hparams=hparams, status="failure" if has_failed else status)


def _hparams(lines: Iterable[str]) -> dict[str, Hparam]:
    """A fraction under a metric's name is a score from before the training, and no setting."""
    return {
        name: value
        for name, value in settings.hparams_of(tuple(map(prefixes.message_of, lines))).items()
        if not (isinstance(value, float) and classify(name).is_sure_score and " " in name)
    }


def _constant_settings(run: Run) -> dict[str, Hparam]:
    """Such as a learning rate that every line repeats."""
    series = {
        tag: each
        for tag, each in run.series.items()
        if classify(tag).has("usual_setting", "scheduled")
    }
    cells = constant_columns(series, {tag: tag for tag in series}, {})
    return as_hparams({tag: cell for tag, cell in cells.items() if cell})  # 0 is a rounding.
