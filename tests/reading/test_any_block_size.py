"""A log gives the same points, wall times and notices, whatever blocks it is read in."""

import contextlib
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.logs import append, csv_text, jsonl_text, store_of, write

seeded = settings(max_examples=120, deadline=None, derandomize=True, database=None)
EVENTS = st.sampled_from(
    ["row"] * 14
    + ["validate"] * 2
    + ["epoch"] * 3
    + ["resume", "restart", "repeat", "next label", "next day", "bad cell", "new tag", "no step"]
)
VALUES = st.sampled_from([0.5, 0.25, -3.0, 7.0, float("nan")])
EXTRAS = st.sets(st.sampled_from(["epoch", "split", "seed", "note", "date", "long", "batch"]))


class Job:
    """Logs a row, or changes what the next rows will say, for each event."""

    def __init__(self, extras):
        self.extras, self.rows = extras, []
        self.step = self.epoch = self.label = 0
        self.day, self.tag = 3, "loss"

    def take(self, event, value):
        if event == "epoch":
            self.epoch, self.step = self.epoch + 1, 0 if "batch" in self.extras else self.step
        elif event in ("restart", "next label"):
            self.step, self.epoch = 0, 0
            self.label += event == "next label"
        elif event in ("resume", "repeat"):
            self.step = max(self.step - (5 if event == "resume" else 1), 0)
        elif event == "next day":
            self.day = min(self.day + 4, 28)
        elif event == "new tag":
            self.tag = "acc" if self.tag == "loss" else "loss"
        else:
            self.log(event, "oops" if event == "bad cell" else value)

    def log(self, event, value):
        validates = event == "validate"
        tag = "val_loss" if validates and "split" not in self.extras else self.tag
        known = {
            "epoch": self.epoch,
            "split": "val" if validates else "train",
            "seed": self.label,
            "note": f"arm {'abc'[self.label % 3]}",
            "date": f"{self.day:02}/03/2024 10:{len(self.rows) % 60:02}",
        }
        row = {"step": self.step} if event != "no step" else {}
        row |= {name: cell for name, cell in known.items() if name in self.extras}
        self.rows.append(
            row | ({"metric": tag, "value": value} if "long" in self.extras else {tag: value})
        )
        self.step += not validates


@st.composite
def logs(draw):
    job = Job(draw(EXTRAS))
    for event, value in [
        ("row", 1.0),
        *draw(st.lists(st.tuples(EVENTS, VALUES), min_size=15, max_size=70)),
    ]:
        job.take(event, value)
    rows = job.rows[:: draw(st.sampled_from([1, 1, 1, 1, -1]))]
    if draw(st.booleans()):
        return "log.jsonl", jsonl_text(rows)
    names = dict.fromkeys(name for row in rows for name in row)
    return "log.csv", csv_text({name: [row.get(name, "") for row in rows] for name in names})


@contextlib.contextmanager
def small(head_rows, block_bytes=1 << 20):
    """So that a log of a few lines takes the paths of a large one."""
    sizes = {
        "infer.evidence.HEAD_ROWS": head_rows,
        "infer.evidence.ROWS_AN_EVENT": 2,
        "reading.lines.FOLLOWED_FROM_BYTES": 200,
        "reading.lines.FIRST_BLOCK_BYTES": block_bytes,
        "reading.lines.BLOCK_BYTES": block_bytes,
        "reading.lines.ROWS_A_BLOCK": 0,
        "reading.sampled_table.POINTS_HELD": block_bytes // 20,
    }
    with contextlib.ExitStack() as stack:
        for name, size in sizes.items():
            stack.enter_context(mock.patch(f"tb_multiformat.{name}", size))
        yield


def described(snapshot):
    runs = {
        name: (run.hparams, {tag: (s.count, repr([*s.points()])) for tag, s in run.series.items()})
        for name, run in snapshot.runs.items()
    }
    return runs, snapshot.notices


OPTIONS = st.fixed_dictionaries(
    {
        "capacity": st.sampled_from([None, 1, 3]),
        "rewinds": st.sampled_from([None, None, "sort", "keep"]),
    }
)


@seeded
@given(logs(), st.sampled_from([4, 1000]), st.integers(1, 400), OPTIONS)
def test_any_block_size(tmp_path_factory, log, head_rows, block_bytes, options):
    folder = write(tmp_path_factory.mktemp("blocks"), dict([log]))
    with small(head_rows):
        whole = described(store_of(folder, **options).reload())
    with small(head_rows, block_bytes):
        assert described(store_of(folder, **options).reload()) == whole


@settings(seeded, max_examples=80)
@given(logs(), st.sampled_from([4, 1000]), st.integers(1, 9), OPTIONS)
def test_any_appends(tmp_path_factory, log, head_rows, lines_at_once, options):
    name, lines = log[0], log[1].splitlines(keepends=True)
    folder = write(tmp_path_factory.mktemp("appends"), {name: ""})
    with small(head_rows):
        live = store_of(folder, **options)
        for start in range(0, len(lines), lines_at_once):
            append(folder / name, "".join(lines[start : start + lines_at_once]))
            live.reload()
        assert described(live.snapshot) == described(store_of(folder, **options).reload())
