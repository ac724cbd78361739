"""Plans a console log: which lines are records, how they count, and what they are called."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tb_multiformat.infer.axes import Axis
from tb_multiformat.infer.clocks import Clock
from tb_multiformat.infer.cohorts import LEFT_OUT
from tb_multiformat.infer.lanes import LANE, SIGNATURE, Lanes
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.plans import Plan, doubts, wrong_label, wrong_step
from tb_multiformat.infer.printed import charts, counting, jobs, opening
from tb_multiformat.infer.printed.borrowing import borrow, offer_name
from tb_multiformat.infer.printed.candidates import Candidate, candidate_of, job_codes
from tb_multiformat.infer.printed.charts import Curve
from tb_multiformat.infer.printed.headings import Headings, exempt_streams, find_headings
from tb_multiformat.infer.printed.plan import (
    COUNT,
    EPOCH,
    OPENING,
    PrintedPlan,
    Record,
    reporting_streams,
)
from tb_multiformat.infer.printed.streams import Stream, Streams, describe, in_parts, streams_of
from tb_multiformat.infer.profiles import Profile, is_constant, is_whole
from tb_multiformat.infer.timeline import Lane, Rows, Timeline
from tb_multiformat.infer.verdict import Verdict
from tb_multiformat.model.grouping import rows_by_code
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.printout import TIME, Kind
from tb_multiformat.model.series import Ints
from tb_multiformat.model.table import Table

_RULE = Stream(mark="rule")
_MOST_LENDERS = 24
_KINDS_A_POINT = 20


def plan_printout(kinds: Mapping[Kind, Table], options: ReadOptions) -> PrintedPlan:
    """`kinds` has the telling rows of each kind of line."""
    quoted = opening.quoted_by_tracebacks(kinds)
    known = {kind for kind in kinds if charts.siblings_chart(describe(kind)[0], options)}
    telling = (k for k, table in kinds.items() if k in known or not opening.may_be_source(k, table))
    streams = streams_of({kind: kinds[kind] for kind in telling if kind not in quoted})
    weights = {stream: _weight(stream, table, options) for stream, table in streams.items()}
    if not any(weights.values()):
        return PrintedPlan(verdict=Verdict.of([], options))
    lead = max(streams, key=lambda stream: (weights[stream], streams[stream].rows))
    sure = [stream for stream in streams if weights[stream] >= min(weights[lead], 3)]
    start = min(streams[stream].line_numbers.item(0) for stream in sure)
    settings = [
        k for k in opening.settings_lines(kinds, start, streams[lead].rows) if k not in known
    ]
    plan = PrintedPlan(
        frozenset([*settings, *quoted]), opening.returning_line(kinds, settings, start)
    )
    streams = reporting_streams(kinds, plan)
    plan = replace(plan, headings=find_headings(streams, start))
    divided = Headings().apply(streams, plan.headings)
    if exempt := exempt_streams(streams, divided):
        plan = replace(plan, exempt=exempt)
        divided = Headings().apply(streams, plan.headings, exempt)
    streams = divided
    lead = max(streams, key=lambda s: (_weight(s, streams[s], options), streams[s].rows))
    plan = replace(plan, labels=jobs.find_labels(streams, lead, options))
    streams = jobs.with_labels(streams, plan.labels, {})[0]
    plan = replace(plan, indexes=jobs.find_indexes(streams, plan.labels))
    return _Planner(kinds, in_parts(streams, plan.indexes), plan, start, options).plan()


def _weight(stream: Stream, table: Table, options: ReadOptions) -> int:
    """How surely a stream is the training's record, from 0."""
    if stream.main and charts.siblings_chart(stream, options):
        return 5 - stream.is_held_out
    columns = {name: each for name, each in table.columns.items() if name != TIME}
    is_counted = any(classify(n).unit and not is_constant(c) for n, c in columns.items())
    has_score = charts.is_score(stream.main)
    is_measured = any(not (is_whole(c) or is_constant(c)) for c in columns.values())
    if not (is_measured or (has_score and (is_counted or table.rows == 1))):
        return 0
    if table.rows == 1:
        return 1 + any(classify(name).unit for name in columns)
    return 2 + has_score + is_counted + (has_score and not stream.is_held_out)


class _Planner:
    """Gives each stream its lane, places the telling rows, and chooses what to chart."""

    def __init__(
        self,
        kinds: Mapping[Kind, Table],
        streams: Streams,
        plan: PrintedPlan,
        start: int,
        options: ReadOptions,
    ) -> None:
        self._kinds, self._streams, self._plan = kinds, streams, plan
        self._start, self._options = start, options
        self._labels = [label.name for label in plan.labels]
        self._jobs = job_codes(streams, self._labels)
        self._assigned: dict[Stream, set[str]] = {}
        self._terse: set[Stream] = set()
        self._pairs: set[Stream] = set()
        for kind in kinds.keys() - plan.settings:
            stream = describe(kind)[0]
            names = (describe(kind)[1][str(n)] for n, f in enumerate(kind.fields) if f.is_assigned)
            self._assigned.setdefault(stream, set()).update(names)
            if not kind.is_prose:
                self._terse.add(stream)
            if kind.setting:
                self._pairs.add(stream)

    def plan(self) -> PrintedPlan:
        wanted, counted = self._candidates()
        self._count(wanted, counted)
        curves = charts.worth_showing(
            self._placed(self._lanes(wanted), wanted), self._start, self._options
        )
        tags = dict(zip(curves, charts.tags_of(curves, self._options), strict=True))
        charted = {curve.candidate: each for curve, each in tags.items() if each}
        lanes = self._lanes(charted)
        records = tuple(_record(each, charted.get(each, {})) for each in lanes)
        choices = dict(_choices(charted))
        return replace(
            self._plan,
            records=records,
            table=self._table_plan(lanes, records, charted),
            verdict=self._verdict(curves, choices),
            has_curves=any(
                curve.points > 2
                and charts.signs_of(curve)
                and (curve.candidate.is_counted or any(map(charts.is_score, curve.columns)))
                for curve in curves
            ),
            first_lines=tuple(each.lines.item(0) for each in lanes),
            setting_lines=self._setting_lines(curves, lanes),
            choices=tuple((dict.fromkeys(self._offered(charted), LEFT_OUT) | choices).items()),
            start=self._start,
        )

    def _offered(self, charted: Mapping[Candidate, object]) -> Iterator[str]:
        """The keys of what a sibling might chart: recurring lines, scores and other columns."""
        for kind, table in self._kinds.items():
            stream = describe(kind)[0]
            if stream.main and (table.rows > 1 or stream.counters or charts.is_score(stream.main)):
                yield charts.line_key(stream)
        for each in charted:
            yield from (charts.tag_key(each, name) for name in each.values)

    def _verdict(self, curves: Sequence[Curve], choices: Mapping[str, str]) -> Verdict:
        """By its most telling curve. Siblings count only if they print some of the same lines."""
        options = self._options
        if choices.keys().isdisjoint(dict(options.precedent)):
            options = replace(options, precedent=())
        every = (Verdict(tuple(charts.signs_of(curve))) for curve in curves)
        signs = max(every, key=lambda verdict: verdict.score, default=Verdict(())).signs
        points = max((each.points for each in curves), default=0)
        is_counted = "its lines are counted by a step or an epoch" in signs
        if signs and not is_counted and len(self._kinds) > _KINDS_A_POINT * points:
            signs += ("nothing counts its lines, and few of them are alike, as in a document",)
        if signs and classify(options.stem).is_score:
            signs += ("its name is a metric's",)
        return Verdict.of(signs, options)

    def _candidates(self) -> tuple[dict[Candidate, list[str]], list[Candidate]]:
        """The streams that could be curves, with their columns, and those that could lend steps."""
        wanted, counted = {}, []
        for stream, table in self._streams.items():
            is_early_remark = table.rows == 1 and table.line_numbers[0] < self._start
            if stream.mark or not table.columns or (is_early_remark and not stream.counters):
                continue
            each = candidate_of(stream, table, self._jobs[stream], self._labels, self._options)
            plain = stream._replace(heading="", part="")
            columns = charts.wanted_columns(each, self._assigned.get(plain, set()), self._options)
            is_prose = plain not in self._terse
            if (columns and charts.siblings_chart(stream, self._options)) or charts.could_be_curve(
                each, columns, is_prose=is_prose, is_pairs=plain in self._pairs
            ):
                wanted[each] = columns
            is_lender = (
                each in wanted
                or (each.is_bare and not is_prose and (each.is_named_counter or _is_whole(table)))
                or stream.bar is not None
            )
            if (each.is_counted or each.epoch_column) and is_lender:
                counted.append(each)
        counted.sort(key=lambda each: (not each.is_named_counter, -len(each.lines)))
        return wanted, counted

    def _count(self, wanted: Mapping[Candidate, list[str]], counted: list[Candidate]) -> None:
        lenders, options = counted[:_MOST_LENDERS], self._options
        for each in counted:
            if each.is_counted:
                counting.count_own(each, lenders, options)
        rules = self._streams.get(_RULE, Table({}, 0, lines=np.empty(0, np.int64))).line_numbers
        for each in dict.fromkeys([*counted, *wanted]):
            if not each.is_counted:
                borrow(each, [o for o in lenders if o is not each], rules, options)
        for each in counted if options.rewinds == "replace" else ():
            has_fractions = each.lane.source == "rows" and not each.axis.epoch
            is_clock = each.lines[-1] >= self._start and counting.is_clock(each, lenders)
            each.lane = replace(
                each.lane,
                is_clock=is_clock and (each.is_counted or each.has_epochs or has_fractions),
            )
        for each in wanted:
            if each.lane.source == "below" and each.donor:
                each.lane = replace(each.lane, is_clock=each.donor.lane.is_clock)
        plain = (each for each in counted if each.lane == Lane(is_clock=True) and each in wanted)
        if first := next(plain, None):
            first.lane = replace(first.lane, may_stray=True)

    def _lanes(self, charted: Mapping[Candidate, object]) -> dict[Candidate, Lane]:
        """The lanes of these streams, of their donors and of the opening, in the file's order."""
        needed = list(charted)
        for each in needed:
            if each.donor and each.donor not in needed:
                needed.append(each.donor)
        if OPENING in self._streams and needed and self._marks_launches(needed):
            table, codes = self._streams[OPENING], self._jobs[OPENING]
            needed.append(Candidate(OPENING, table, codes, lane=Lane("opening")))
        needed.sort(key=lambda each: each.lines[0])
        return {
            each: replace(each.lane, donor=needed.index(each.donor) if each.donor else None)
            for each in needed
        }

    def _marks_launches(self, needed: Sequence[Candidate]) -> bool:
        """Whether the opening returns about as often as counters go back, and not each epoch."""
        falls = [
            Profile.of(each.epochs if each.has_epochs else each.counts).falls
            for each in needed
            if each.lane.is_clock
        ]
        return not falls or self._streams[OPENING].rows <= 2 * max(falls) + 3

    def _placed(
        self, lanes: Mapping[Candidate, Lane], wanted: Mapping[Candidate, list[str]]
    ) -> list[Curve]:
        """Runs the timeline over the telling rows."""
        if not lanes:
            return []
        parts = [
            (np.full(len(c.lines), code), c.counts, c.epochs, c.signatures, c.lines, c.jobs)
            for code, c in enumerate(lanes)
        ]
        *columns, lines, codes = (np.concatenate(each) for each in zip(*parts, strict=True))
        order = np.argsort(lines)
        rows = Rows(*(each[order] for each in columns), np.arange(len(order)))  # type: ignore[call-arg]
        launches, steps = np.full((2, len(order)), -1)
        for job, _ in rows_by_code(codes):
            own: Ints = np.flatnonzero((codes[order] == job) | (codes[order] < 0))
            placed = Timeline().place([*lanes.values()], rows.take(own), len(order))
            numbers = launches.max() + 1 + np.cumsum(placed.starts)
            launches[order[own]] = np.where(placed.is_left_out | placed.is_stray, -1, numbers)
            steps[order[own]] = placed.steps
        ends = np.cumsum([len(each.lines) for each in lanes])[:-1]
        found = zip(lanes, np.split(launches, ends), np.split(steps, ends), strict=True)
        return [Curve(each, wanted[each], *placed) for each, *placed in found if each in wanted]

    def _table_plan(
        self,
        lanes: Mapping[Candidate, Lane],
        records: Sequence[Record],
        charted: Mapping[Candidate, Mapping[str, str]],
    ) -> Plan:
        labels = tuple(self._labels)
        timed = [c.table.columns[r.clock] for c, r in zip(lanes, records, strict=True) if r.clock]
        has_clock = timed and self._options.time != ""
        return Plan(
            axis=Axis((COUNT,), EPOCH, labels=labels),
            lanes=Lanes(tuple(lanes.values()), columns=(LANE, SIGNATURE, EPOCH, TIME)),
            clock=Clock(TIME, first_time=timed[0].values.item(0)) if has_clock else None,
            units={tag: each.lane.unit for each, tags in charted.items() for tag in tags.values()},
            notices=tuple(self._notices(charted)),
        )

    def _notices(self, charted: Mapping[Candidate, Mapping[str, str]]) -> Iterator[Notice]:
        options, tables = self._options, self._streams.values()
        named = Table({n: c for t in tables for n, c in t.columns.items() if "\0" not in n}, 0)
        axes = [each.axis for each in (*charted, *filter(None, (c.donor for c in charted)))]
        if options.step and axes and not any("named in the settings" in a.signs for a in axes):
            yield wrong_step(options.step, named)
        for name in options.labels or ():
            if named.columns and {name, name.lower()}.isdisjoint(self._labels):
                yield wrong_label(name, options.labels or (), named)
        for axis in (each.axis for each in charted if not each.is_counted):
            if axis.epoch and not classify(axis.epoch).counts_epochs:
                yield from doubts(axis, [], options)

    def _setting_lines(
        self, curves: Sequence[Curve], lanes: Mapping[Candidate, Lane]
    ) -> tuple[tuple[int, str], ...]:
        """The lines that look like settings, and are neither points nor counters."""
        used = [each.candidate.lines[each.launches >= 0] for each in curves]
        taken = np.concatenate([[0], *used, *(each.lines for each in lanes if each.is_counted)])
        kinds = [
            (kind.setting, table.line_numbers)
            for kind, table in self._kinds.items()
            if kind.setting
        ]
        lines = np.concatenate([[0], *(own for _, own in kinds)])
        names = np.repeat(["", *(name for name, _ in kinds)], [1, *(len(own) for _, own in kinds)])
        is_free = ~np.isin(lines, taken)
        return tuple(sorted(zip(lines[is_free].tolist(), names[is_free].tolist(), strict=True)))


def _is_whole(table: Table) -> bool:
    return all(is_whole(column) for name, column in table.columns.items() if name != TIME)


def _record(candidate: Candidate, tags: Mapping[str, str]) -> Record:
    columns = candidate.table.columns
    stamps = (
        n for n, c in columns.items() if classify(n).has("timestamp") and (c.values > 1e9).all()
    )
    clock = next(stamps, TIME if TIME in columns else None)
    count = candidate.axis.name or None
    return Record(candidate.stream, count, candidate.epoch_column, tuple(tags.items()), clock)


def _choices(charted: Mapping[Candidate, Mapping[str, str]]) -> Iterator[tuple[str, str]]:
    for each, tags in charted.items():
        yield repr(each.stream), each.axis.name
        yield charts.line_key(each.stream), ""
        if each.donor:
            yield repr(each.donor.stream), each.donor.axis.name
        if not each.is_counted:
            lends = each.donor and each.lane.source != "rows"
            name = offer_name(each.donor, each.lane) if lends and each.donor else ""
            yield f"donor of {each.stream!r}", name
        yield from ((charts.tag_key(each, column), tag) for column, tag in tags.items())
