"""Under the same flags, a TensorBoard with this package gives every point that a stock one does."""

import itertools
import shutil

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.util.tensor_util import make_tensor_proto

from tests.support.events import point, session_start, write_launches
from tests.support.logs import write
from tools.board import Board

DOUBLE = {"plugin_data": {"plugin_name": "scalars"}, "data_class": "DATA_CLASS_SCALAR"}
NUMBERS = itertools.count()


def double(step, value):
    tensor = make_tensor_proto(np.float64(value))
    return Event(step=step, summary={"value": [{"tag": "e", "tensor": tensor, "metadata": DOUBLE}]})


steps, values = st.integers(0, 40), st.floats(-9, 9)
stretches = st.one_of(
    st.builds(lambda step: [session_start(step)], steps),
    st.builds(lambda step, value: [double(step, value)], steps, values),
    st.builds(
        lambda tag, first, count, stride, value: [
            point(tag, first + stride * i, value + i) for i in range(count)
        ],
        st.sampled_from(["loss", "val/acc"]),
        steps,
        st.integers(1, 30),
        st.integers(0, 2),
        values,
    ),
)
launches = st.lists(stretches, max_size=5).map(lambda parts: list(itertools.chain(*parts)))
jobs = st.lists(st.lists(launches, min_size=1, max_size=3), min_size=1, max_size=4)

FOLDS = [[point("loss", i % 10, 1 / (i + 1)) for i in range(50)]]
STEPLESS = [[point("loss", 0, i) for i in range(20)]]
DOUBLES = [[double(i, 1 / (i + 3)) for i in range(30)]]
RESUMED = [[session_start(s), *(point("loss", s + i, s) for i in range(20))] for s in (0, 10)]
LONG = [[point("loss", i, i % 7) for i in range(2500)]]


@pytest.fixture(
    scope="module",
    params=[
        ["--logdir="],
        ["--logdir_spec=study:"],
        ["--logdir_spec=", "--purge_orphaned_data=false", "--samples_per_plugin=scalars=12"],
    ],
    ids=" ".join,
)
def served(request, tmp_path_factory):
    """One logdir under both servers. With a log in it, our provider has work to do."""
    logdir = write(tmp_path_factory.mktemp("logs"), {"log/metrics.csv": "step,x\n1,0.5\n2,0.4\n"})
    first, *more = request.param
    flags = f"{first}{logdir}", "--reload_interval=1", *more
    with Board(*flags, stock=True) as stock, Board(*flags) as ours:
        prefix = "study/" * ("study" in first)
        ours.expect(ours.tags, {f"{prefix}log": ["x"]})
        yield logdir, prefix, stock, ours


def answers(board, runs):
    tags = board.tags()
    return {
        (run, tag): board.get(f"/data/plugin/scalars/scalars?run={run}&tag={tag}")
        for run in runs
        for tag in tags[run]
    }


@settings(max_examples=6, deadline=None)
@given(jobs)
@example([FOLDS, STEPLESS, DOUBLES, RESUMED, LONG])
def test_any_event_files_give_the_stock_answers(served, jobs):
    logdir, prefix, stock, ours = served
    batch = f"batch{next(NUMBERS)}"
    staged = logdir.with_name(batch)
    for index, job in enumerate(jobs):
        write_launches(staged / str(index), *job, [point("end", 99, 1)])
    shutil.move(staged, logdir)  # At once, since the order in which files are seen matters.
    runs = [f"{prefix}{batch}/{index}" for index in range(len(jobs))]
    for board in (stock, ours):
        board.expect(
            lambda b=board: [b.series(run, "end") for run in runs], [[(99, 1)]] * len(runs)
        )
    assert answers(ours, runs) == answers(stock, runs)
