"""Our reader of event files gives the answers of TensorBoard's own accumulators."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing import event_accumulator as stock
from tensorboard.backend.event_processing import plugin_event_accumulator as stock_plugin
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.compat.proto import event_pb2, summary_pb2, tensor_pb2
from tensorboard.plugins.hparams import summary_v2
from tensorboard.util import tensor_util

from tb_multiformat import event_accumulator, plugin_event_accumulator, read_scalars
from tb_multiformat.bridge.events import records
from tb_multiformat.bridge.events.multiplexer import FastMultiplexer
from tb_multiformat.bridge.events.whole import FollowedScalars, WholeEvents
from tests.support.events import PNG, as_file

Event, Value = event_pb2.Event, summary_pb2.Summary.Value
SCALAR = {"plugin_data": {"plugin_name": "scalars"}}
VERSION_2 = Event(wall_time=1, file_version="brain.Event:2")


def scalar(step, number, tag="loss"):
    return Event(
        wall_time=step, step=step, summary={"value": [Value(tag=tag, simple_value=number)]}
    )


def packed(number):
    """As TensorFlow 2's native writer saves a number."""
    content = np.float32(number).tobytes()
    return tensor_pb2.TensorProto(dtype="DT_FLOAT", tensor_shape={}, tensor_content=content)


numbers = st.sampled_from([0.0, 1.0, 0.1, -2.5, np.nan, np.inf])
tensors = st.one_of(
    numbers.map(packed),
    numbers.map(lambda number: tensor_util.make_tensor_proto(np.float32(number))),
    numbers.map(lambda number: tensor_util.make_tensor_proto(np.array([number]))),
    st.just(tensor_util.make_tensor_proto(np.int64(7))),
)
tags = st.sampled_from(["a", "b"])
values = st.one_of(
    st.builds(Value, tag=tags, simple_value=numbers),
    st.builds(Value, tag=tags, simple_value=numbers, metadata=st.just({"display_name": "A"})),
    st.builds(Value, tag=tags, tensor=tensors, metadata=st.sampled_from([SCALAR, None])),
    st.sampled_from(
        [
            Value(tag="picture", image={"height": 1, "width": 1, "encoded_image_string": PNG}),
            Value(tag="weights", histo={"max": 2, "num": 1, "bucket_limit": [2], "bucket": [1]}),
            Value(tag="other", tensor=packed(1), metadata={"plugin_data": {"plugin_name": "x"}}),
            summary_v2.hparams_pb({"lr": 0.1}, start_time_secs=1).value[0],
        ]
    ),
)
contents = st.one_of(
    st.builds(lambda value: {"summary": {"value": [value]}}, values),
    st.builds(lambda number: {"summary": scalar(0, number, "a").summary}, numbers),
    st.builds(lambda some: {"summary": {"value": some}}, st.lists(values, max_size=3)),
    st.sampled_from(
        [
            {"session_log": {"status": "START"}},
            {"session_log": {"status": "START"}},
            {"session_log": {"status": "CHECKPOINT"}},
            {"graph_def": b"\n\x0a\n\x01x\x12\x05Const"},
        ]
    ),
)
events = st.builds(
    lambda step, content: Event(step=step, wall_time=step + 0.5, **content),
    st.integers(0, 6),
    contents,
)


@st.composite
def event_files(draw):
    head = draw(st.sampled_from([[VERSION_2], [VERSION_2], [Event(file_version="brain.Event:1")]]))
    data = bytearray(as_file(head + draw(st.lists(events, min_size=3, max_size=16))))
    place = draw(st.integers(0, len(data) - 1))
    harm = draw(st.sampled_from(["none", "none", "torn", "corrupt"]))
    if harm == "corrupt":
        data[place] ^= 1 << draw(st.integers(0, 7))
    return bytes(data[:place] if harm == "torn" else data)


def fields(point):
    if hasattr(point, "tensor_proto"):
        return point.wall_time, point.step, point.tensor_proto
    return point


def answers(accumulator):
    """As text, in which NaN equals itself."""
    found = accumulator.Tags()
    getters = {"scalars": "Scalars", "tensors": "Tensors", "images": "Images"}
    points = {
        (kind, tag): list(map(fields, getattr(accumulator, getter)(tag)))
        for kind, getter in getters.items()
        for tag in found.get(kind, ())
    }
    state = accumulator.file_version, accumulator.most_recent_step, accumulator.summary_metadata
    return repr((found, points, state))


class HeedsAnyResume(stock_plugin.EventAccumulator):
    """TensorBoard's, but that a session start in a later file is never taken for the first."""

    def _ProcessEvent(self, event):  # noqa: N802 - TensorBoard's name
        if event.HasField("file_version") and self.file_version is not None:
            self._seen_session_start = True
        super()._ProcessEvent(event)


def stock_scalars(folder):
    accumulator = HeedsAnyResume(folder, {"tensors": 0}).Reload()
    return {
        tag: [
            (each.step, each.wall_time, float(tensor_util.make_ndarray(each.tensor_proto).item()))
            for each in accumulator.Tensors(tag)
        ]
        for tag, metadata in sorted(accumulator.AllSummaryMetadata().items())
        if metadata.data_class == summary_pb2.DATA_CLASS_SCALAR and accumulator.Tensors(tag)
    }


@settings(max_examples=100, deadline=None)
@given(st.lists(event_files(), min_size=1, max_size=2), st.sampled_from([0, 3]), st.booleans())
def test_any_files_read_as_in_tensorboard(files, size, purges):
    """Torn, corrupt, resumed and TensorFlow 2 files, each written in two halves."""
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"scalars": size, "tensors": size}
        pairs = [
            [each.EventAccumulator(folder, sizes, purge_orphaned_data=purges) for each in modules]
            for modules in [(stock, event_accumulator), (stock_plugin, plugin_event_accumulator)]
        ]
        theirs, ours = (EventMultiplexer(None, sizes, None, purges) for _ in range(2))
        theirs.AddRun(folder, "run")
        FastMultiplexer(ours).AddRun(folder, "run")
        pairs.append([theirs.GetAccumulator("run"), ours.GetAccumulator("run")])
        followed = FollowedScalars(folder, {"a"})
        for index, data in enumerate(files):
            for end in (len(data) // 2, len(data)):
                Path(folder, f"events.out.tfevents.{index}").write_bytes(data[:end])
                for theirs, ours in pairs:
                    assert answers(ours.Reload()) == answers(theirs.Reload())
                chosen = {tag: list(each.points()) for tag, each in followed.reload().items()}
        whole = WholeEvents()
        whole.AddRun(folder, "run")
        whole.Reload()
        found = whole.read_scalars(plugin_name="scalars").get("run", {})
        points = {tag: list(series.points()) for tag, series in sorted(found.items())}
        assert repr(points) == repr(stock_scalars(folder))
        assert repr(chosen) == repr({tag: each for tag, each in points.items() if tag == "a"})


def test_records_cross_blocks_and_outgrow_them(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_BLOCK_BYTES", 50)
    logged = [VERSION_2, scalar(0, 1), Event(graph_def=b"x" * 5000), scalar(1, 2)]
    (path := tmp_path / "events.out.tfevents.1").write_bytes(as_file(logged))
    assert [Event.FromString(each) for each in records.RecordFile(str(path)).Load()] == logged


@pytest.mark.parametrize("module", [event_accumulator, plugin_event_accumulator])
def test_a_look_at_the_first_event_loses_none_of_the_rest(tmp_path, module):
    (tmp_path / "events.out.tfevents.1").write_bytes(
        as_file([VERSION_2, scalar(3, 1), scalar(4, 2)])
    )
    accumulator = module.EventAccumulator(tmp_path)
    assert accumulator.FirstEventTimestamp() == 1
    read = accumulator.Scalars if module is event_accumulator else accumulator.Tensors
    accumulator.Reload()
    assert [each.step for each in read("loss")] == [3, 4]


def test_files_that_are_written_side_by_side_are_all_followed(tmp_path):
    options = {"event_file_active_filter": lambda time: True}
    pair = [
        m.EventAccumulator(str(tmp_path), **options)
        for m in (stock_plugin, plugin_event_accumulator)
    ]
    for count in (2, 3):
        for name in "ab":
            logged = [VERSION_2, *(scalar(step, 1, name) for step in range(count))]
            (tmp_path / f"events.out.tfevents.{name}").write_bytes(as_file(logged))
        assert answers(pair[0].Reload()) == answers(pair[1].Reload())
    assert len(pair[1].Tensors("a")) == 3


def test_a_bad_file_is_named_and_costs_only_its_own_rest(tmp_path, caplog):
    sound = as_file([VERSION_2, scalar(0, 1)])
    rests = {
        "corrupt": as_file([scalar(1, 2)])[:-1] + b"?",
        "no-event": records.framed(b"\xff\xff"),
        "sound": as_file([scalar(1, 2)]),
        "torn": as_file([scalar(1, 2)])[:-1],
    }
    for name, rest in rests.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "events.out.tfevents.1").write_bytes(sound + rest)
    with caplog.at_level(logging.WARNING, "tb_multiformat"):
        frame = read_scalars(tmp_path)
    assert frame.groupby("run").size().to_dict() == dict.fromkeys(rests, 1) | {"sound": 2}
    assert [name for name in rests if f"/{name}" in caplog.text] == ["corrupt", "no-event"]
