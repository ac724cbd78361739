"""Event files, written by TensorBoard's own writer."""

import numpy as np
from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.plugins.hparams import summary_v2
from tensorboard.plugins.text import summary_v2 as text
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.summary.writer.record_writer import RecordWriter

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
)
START = 1.7e9


def write_events(folder, columns=None, hparams=None, *, media=False, summaries=()):
    """`columns` holds `step` and the tags, as for a log. Wall times are `START` plus the step."""
    writer = EventFileWriter(str(folder))

    def add(summary, step=0):
        writer.add_event(event_pb2.Event(wall_time=START + step, step=step, summary=summary))

    if hparams:
        add(summary_v2.hparams_pb(hparams, trial_id=folder.name, start_time_secs=START))
    for summary in summaries:
        add(summary)
    for row, step in enumerate(columns["step"] if columns else ()):
        for tag in columns.keys() - {"step"}:
            add(_summary(tag=tag, simple_value=columns[tag][row]), step)
    if media:
        add(_summary(tag="sample", image={"height": 1, "width": 1, "encoded_image_string": PNG}))
        buckets = {"min": 0, "max": 2, "num": 3, "bucket_limit": [1, 2], "bucket": [1, 2]}
        add(_summary(tag="weights", histo=buckets))
        add(text.text_pb("notes", "hello"))
        graph = b"\n\x0a\n\x01x\x12\x05Const"
        writer.add_event(event_pb2.Event(wall_time=START, graph_def=graph))
    writer.close()


def as_file(events):
    """Framed by TensorBoard's own writer."""
    chunks = []
    writer = RecordWriter(type("Sink", (), {"write": staticmethod(chunks.append)}))
    for event in events:
        writer.write(event.SerializeToString())
    return b"".join(chunks)


def write_launches(folder, *launches):
    """An event file for each list of events, an hour apart. Gives their paths."""
    folder.mkdir(parents=True)
    paths = []
    for number, events in enumerate(launches):
        began = START + 3600 * number
        events = [event_pb2.Event(file_version="brain.Event:2"), *events]
        for index, event in enumerate(events):
            event.wall_time = began + index / 100
        paths.append(folder / f"events.out.tfevents.{began:.0f}.node")
        paths[-1].write_bytes(as_file(events))
    return paths


def point(tag, step, value):
    return event_pb2.Event(step=step, summary=_summary(tag=tag, simple_value=value))


def session_start(step):
    """What PyTorch's `SummaryWriter(purge_step=step)` writes first."""
    return event_pb2.Event(step=step, session_log={"status": "START"})


def _summary(**value):
    return summary_pb2.Summary(value=[value])


def as_float32(value):
    return float(np.float32(value))
