"""Size changes neither the answer nor what an append costs, and memory follows the samples."""

import json
import tracemalloc
from datetime import date, datetime, timedelta

import pytest

from tb_multiformat.formats.lines import TwoSpeedFormat
from tb_multiformat.reading import lines, sampled_table
from tests.support.logs import append, csv_text, points, read, said, store_of, write

ROWS = 30_000


@pytest.fixture
def decoded(monkeypatch):
    """The size of each block that gets decoded."""
    sizes, decode = [], TwoSpeedFormat.decode

    def counted(form, block, *rest):
        sizes.append(len(block))
        return decode(form, block, *rest)

    monkeypatch.setattr(TwoSpeedFormat, "decode", counted)
    return sizes


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def event_row(n):
    return json.dumps({"step": n // 2, "event": "ue"[n % 2], ("loss", "acc")[n % 2]: 0.5}) + "\n"


SHAPES = {
    "a text column": ("", event_row),
    "unclear dates": ("date,step,loss\n", lambda n: f"01/02/2026 10:00:00,{n},0.5\n"),
    "a restart that repeats": ("step,loss\n", lambda n: f"{n % (ROWS - 50)},0.5\n"),
    "a resume": ("step,loss\n", lambda n: f"{n if n < ROWS - 9 else n - 9000},0.5\n"),
    "small rewinds": ("step,loss\n", lambda n: f"{n - 3 * (n % 5 == 0) + 9},0.5\n"),
    "a new label": ("seed,step,loss\n", lambda n: f"{max(n - ROWS, n // 20000)},{n},0.5\n"),
    "a new epoch": ("epoch,batch,loss\n", lambda n: f"{n // 10001},{n % 10001},0.5\n"),
    "a long table": ("metric,value\n", lambda n: f"{('loss', 'acc')[n % 2]},0.5\n"),
    "newest first": ("step,loss\n", lambda n: f"{2 * ROWS - n},0.5\n"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_an_append_costs_what_was_appended(logs, decoded, shape):
    header, row = SHAPES[shape]
    name = "log.csv" if header else "log.jsonl"
    store = store_of(write(logs, {name: header + "".join(map(row, range(ROWS)))}), capacity=100)
    store.reload()
    decoded.clear()
    for added in (more := [*map(row, range(ROWS, ROWS + 6))]):
        append(logs / name, added)
        store.reload()
    assert decoded == [*map(len, more)]
    assert points(store.snapshot) == points(read(logs, capacity=100))


@pytest.mark.parametrize("rewinds", [None, "sort"])
def test_a_resume_costs_one_pass_in_bounded_memory(logs, decoded, monkeypatch, rewinds):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 100_000)
    monkeypatch.setattr(sampled_table, "POINTS_HELD", 20_000)
    rows = 400_000
    log = (
        write(logs, {"log.csv": csv_text(dict.fromkeys(["step", *"abc"], range(rows)))}) / "log.csv"
    )
    store = store_of(logs, capacity=100, rewinds=rewinds)
    store.reload()
    decoded.clear()
    append(log, f"{rows - 1000},-1,-1,-1\n")
    assert peak_bytes(store.reload) < rows * 8  # Less than one column.
    assert sum(decoded) < 1.01 * log.stat().st_size
    series = store.snapshot.runs["."].series["a"]
    assert (series.count, series.values.min()) == (rows if rewinds else rows - 999, -1)
    decoded.clear()
    append(log, row := f"{rows - 999},2,2,2\n")
    store.reload()
    assert decoded == [len(row)]


def test_sparse_keys_stay_sparse(logs):
    rows, tags = 20_000, 1000
    write(logs, {"log.jsonl": "".join(f'{{"step": {n}, "t{n % tags}": 1}}\n' for n in range(rows))})
    store = store_of(logs, capacity=1000)
    assert peak_bytes(store.reload) < rows * tags  # An eighth of the dense table.
    assert [each.count for each in store.snapshot.runs["."].series.values()] == [20] * tags


def test_a_wide_table_takes_no_more_blocks_than_a_narrow_one(logs, decoded):
    """Each block costs something for each column."""
    cells = ",0.123456" * 1500
    rows = "".join(f"{n}{cells}\n" for n in range(900))
    write(logs, {"log.csv": "step" + "".join(f",c{n}" for n in range(1500)) + "\n" + rows})
    assert len(read(logs, capacity=1000).runs["."].series) == 1500
    assert len(decoded) == 2


def test_dates_that_settle_their_order_late(logs):
    days = [date(2024, 3, 3) + timedelta(n * 12 // ROWS) for n in range(ROWS)]
    write(
        logs,
        {
            "log.csv": csv_text(
                {"step": range(ROWS), "date": [f"{d:%d/%m/%Y}" for d in days], "x": [1] * ROWS}
            )
        },
    )
    snapshot = read(logs)
    times = snapshot.runs["."].series["x"].times
    assert [datetime.fromtimestamp(time).astimezone().date() for time in times] == days
    assert not snapshot.notices


@pytest.mark.parametrize("rewinds", [None, "keep"])
def test_a_counter_that_first_restarts_late(logs, rewinds):
    columns = {"epoch": [0] * ROWS + [1] * ROWS, "batch": [*range(ROWS)] * 2, "x": [1] * 2 * ROWS}
    series = read(write(logs, {"log.csv": csv_text(columns)}), rewinds=rewinds).runs["."].series
    assert series["x"].steps.tolist() == [*range(2 * ROWS)]


def test_a_label_that_first_changes_late(logs):
    columns = {
        "arm": ["a"] * ROWS + ["b"] * 9,
        "step": [*range(ROWS), *range(9)],
        "x": [1] * (ROWS + 9),
    }
    runs = read(write(logs, {"log.csv": csv_text(columns)}), capacity=100).runs
    assert {name: run.series["x"].count for name, run in runs.items()} == {
        "arm=a": ROWS,
        "arm=b": 9,
    }


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (range(9000), range(5000, 15_001)),
        (range(0, 90_000, 10), range(50_000, 150_000, 10)),
        (range(0, 9000, 2), range(1, 12_000, 2)),
        (range(9000), range(0, 12_000, 3)),
    ],
    ids=["overlapping", "in strides", "interleaved", "one sparser"],
)
def test_two_logs_of_one_run_count_each_step_once(logs, first, second):
    texts = (csv_text({"step": steps, "x": steps}) for steps in (first, second))
    write(logs, dict(zip(["log.csv", "metrics.csv"], texts, strict=True)))
    assert read(logs, capacity=100).runs["."].series["x"].count == len({*first, *second})


@pytest.mark.parametrize("after", ["", '{"step": 3, "note": "x"}\n'])
def test_a_bare_nan_counts_whatever_follows(logs, after):
    write(logs, {"log.jsonl": '{"step": 1, "x": 1}\n{"step": 2, "x": nan}\n' + after})
    assert points(read(logs)) == {".": {"x": [(1, 1), (2, "nan")]}}


@pytest.mark.parametrize("after", ["", "# done\n"])
def test_a_short_space_separated_row_is_skipped_whatever_follows(logs, after):
    snapshot = read(write(logs, {"log.csv": "step x y\n1 1 1\n2  2\n" + after}))
    assert points(snapshot) == {".": {"x": [(1, 1)], "y": [(1, 1)]}}
    assert [notice.kind for notice in snapshot.notices] == ["ragged-row"]


def test_a_first_line_of_json_leaves_the_step_column_alone(logs):
    write(logs, {"log.csv": '#{"t_start": 1700000000, "env": "a"}\nstep,x\n10,1\n20,2\n'})
    assert points(read(logs)) == {".": {"x": [(10, 1), (20, 2)]}}


def test_each_column_with_bad_cells_is_logged(logs, caplog):
    write(logs, {"log.csv": "step,top1,top5\n1,1,1\n2,oops,oops\n3,1,1\n"})
    store = store_of(logs)
    store._warns = True
    assert ["top1" in said(store.reload()), "top5" in said(store.snapshot)] == [True, True]
    assert len(caplog.records) == 2
