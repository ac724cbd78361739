"""The short cuts for a sweep's small, plain logs come to the same answers as the full rules."""

import math
from dataclasses import astuple
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from tb_multiformat.formats.csv import header
from tb_multiformat.infer import plans
from tb_multiformat.model.notice import NotALogError, UnreadableError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table
from tb_multiformat.reading.plain_tables import PlainTable
from tb_multiformat.reading.table_reader import read_table

seeded = settings(max_examples=300, deadline=None, derandomize=True, database=None)
NAMES = "loss acc lr batch_size hidden tick episode epoch batch time seed number value 7 nan"
OTHERS = st.lists(st.sampled_from(NAMES.split()), min_size=1, max_size=3, unique=True)
CELLS = st.sampled_from([0, 1, 2, 3, 10, -1, 0.5, 1e-07, 1.7e9])


@seeded
@given(OTHERS, st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=2, max_size=5))
def test_the_plan(names, rows):
    columns = {name: [row[place] for row in rows] for place, name in enumerate(names)}
    table = Table.of({**columns, "step": [*range(0, 5 * len(rows), 5)]})
    options = ReadOptions(conventional=True)
    quick = plans.make_plan(table, options)
    with mock.patch.object(plans, "evident_plan", return_value=None):
        full = plans.make_plan(table, options)
    assert (quick, quick.notices, quick.axis.name) == (full, full.notices, full.axis.name)


OPTIONS = st.builds(
    ReadOptions,
    stem=st.sampled_from(["", "metrics"]),
    rewinds=st.sampled_from(["replace", "sort", "keep"]),
    fills_only=st.booleans(),
    first_row=st.sampled_from([None, 7]),
    drop=st.sampled_from([(), ("acc",)]),
)


def facts(reading):
    runs = [
        (run.name, run.hparams, [(tag, astuple(series)) for tag, series in run.series.items()])
        for run in reading.runs
    ]
    return repr((runs, reading.notices, reading.step, reading.columns))


@seeded
@given(st.data(), OTHERS, OPTIONS, st.sampled_from([None, 2, 100]), st.sampled_from(["", "val"]))
def test_the_run(data, names, options, capacity, group):
    """Also where a second block shows that the first was not the whole table."""
    steps = data.draw(st.lists(st.integers(-2, 30), min_size=2, max_size=12, unique=True))
    cells = st.lists(CELLS | st.just(math.nan), min_size=len(steps), max_size=len(steps))
    columns = {name: data.draw(cells | st.just([0.5] * len(steps))) for name in names}
    table = Table.of({"step": sorted(steps), **columns}, prefix=group, run=group)
    blocks = [table] * data.draw(st.integers(1, 2))
    quick = read_table(blocks, options, capacity, 1e9)
    with mock.patch.object(PlainTable, "of", return_value=None):
        assert facts(quick) == facts(read_table(blocks, options, capacity, 1e9))


def test_a_usual_log_takes_the_short_cut():
    assert PlainTable.of(Table.of({"epoch": [1, 2], "loss": [0.5, 0.25]}), ReadOptions())


def outcome(find, head):
    try:
        return find(head, ReadOptions())
    except (NotALogError, UnreadableError) as error:
        return str(error)


@seeded
@given(OTHERS, st.lists(st.lists(CELLS | st.just(""), min_size=2, max_size=3), max_size=4))
def test_the_dialect(names, rows):
    head = "".join(",".join(map(str, row)) + "\n" for row in [names, *rows]).encode()
    assert outcome(header.find_dialect, head) == outcome(header._find_dialect, head)
