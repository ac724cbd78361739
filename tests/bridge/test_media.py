"""The same images, audio, arrays and text as event files and as plain files, by every route."""

import base64
import json
import os
import subprocess
import urllib.error
import urllib.parse

import fsspec
import numpy as np
import pytest
from tensorboard import errors
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.util import tensor_util

from tb_multiformat import MultiformatDataProvider
from tb_multiformat.event_accumulator import EventAccumulator
from tb_multiformat.plugin_event_multiplexer import EventMultiplexer
from tests.support.events import START
from tests.support.logs import COMMAND, command, save, write
from tests.support.media import ask, picture, recording, served, tags_served
from tools.board import Board

STEPS = [1, 2, 10]
WEIGHTS = np.random.default_rng(0).normal(size=(3, 40, 5))
NOTES = "# Plan\n\n*Lower* the rate. <script>alert(1)</script> [x](javascript:alert(1))"
TAGS = {
    "images": ["loss.png", "samples/epoch_*.png"],
    "audio": ["speech_*.wav"],
    "histograms": ["fc1"],
    "distributions": ["fc1"],
    "text": ["notes.md"],
}


def write_files(folder):
    times = [START + step for step in STEPS]
    save(folder / "metrics.h5", {"step": STEPS, "wall_time": times, "loss": times, "fc1": WEIGHTS})
    files = {"loss.png": (picture(99), 10), "notes.md": (NOTES, 10)}
    for step in STEPS:
        files[f"samples/epoch_{step}.png"] = picture(step), step
        files[f"speech_{step}.wav"] = recording(step), step
    for name, (content, step) in files.items():
        os.utime(write(folder, {name: content}) / name, (START + step,) * 2)


def image(tag, data):
    value = {"tag": tag, "image": {"width": 8, "height": 6, "encoded_image_string": data}}
    return summary_pb2.Summary(value=[value])


def audio(tag, frames):
    facts = {"sample_rate": 8000, "length_frames": frames, "content_type": "audio/wav"}
    value = {"tag": tag, "audio": {"encoded_audio_string": recording(frames), **facts}}
    return summary_pb2.Summary(value=[value])


def write_summaries(folder, summaries):
    writer = EventFileWriter(str(folder))
    for step, summary in summaries:
        writer.add_event(event_pb2.Event(wall_time=START + step, step=step, summary=summary))
    writer.close()


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    write_files(folder / "files")
    summaries = []
    for step, row in zip(STEPS, WEIGHTS, strict=True):
        logged = image("samples/epoch_*.png", picture(step)), audio("speech_*.wav", step)
        summaries += [(step, each) for each in (*logged, histogram_pb("fc1", row))]
    summaries += [(10, image("loss.png", picture(99))), (10, text_pb("notes.md", NOTES))]
    write_summaries(folder / "events", summaries)
    write(folder / "events", {"beside.png": picture(0), "README.md": "Not a run of ours."})
    write_files(folder / "both")
    rivals = image("loss.png", picture(50)), histogram_pb("fc1", [1, 2]), text_pb("notes.md", "Won")
    write_summaries(folder / "both", [(3, each) for each in rivals])
    return folder


@pytest.fixture(scope="module")
def board(logdir):
    with Board(f"--logdir_spec=x:{logdir}") as board:
        runs = ("x/both", "x/events", "x/files")
        board.expect(lambda: tags_served(board, "text"), dict.fromkeys(runs, TAGS["text"]))
        board.expect(lambda: len(tags_served(board, "audio")), 3)
        yield board


def dashboards(board, run):
    """All that they ask about a run, with each file in place of its key."""
    found = {plugin: tags_served(board, plugin)[run] for plugin in TAGS}
    for plugin in ("images", "audio"):
        for tag in TAGS[plugin]:
            listed = [
                (e["wall_time"], e["step"]) for e in ask(board, f"{plugin}/{plugin}", run, tag)
            ]
            samples = board.get(f"/data/plugin/{plugin}/tags")[run][tag]["samples"]
            found[plugin, tag] = listed, samples, served(board, plugin, run, tag)
    for plugin in ("histograms", "distributions", "text"):
        found[plugin, "data"] = ask(board, f"{plugin}/{plugin}", run, TAGS[plugin][0])
    return found


def test_the_dashboards_answer_alike(board):
    shown = dashboards(board, "x/files")
    assert shown == dashboards(board, "x/events")
    assert {plugin: shown[plugin] for plugin in TAGS} == TAGS
    assert shown["images", "samples/epoch_*.png"][2] == {step: picture(step) for step in STEPS}
    assert ask(board, "audio/audio", "x/files", "speech_*.wav")[0]["contentType"] == "audio/wav"
    assert "<em>Lower</em>" in (html := shown["text", "data"][0]["text"])
    assert "<script" not in html
    assert "javascript" not in html


def test_the_time_series_dashboard_answers_alike(board):
    def card(run, **request):
        query = urllib.parse.urlencode({"requests": json.dumps([{"run": run, **request}])})
        return board.get(f"/data/plugin/timeseries/timeSeries?{query}")[0]["runToSeries"][run]

    def pictures(run):
        shown = card(run, plugin="images", tag="samples/epoch_*.png", sample=0)
        route = "/data/plugin/timeseries/imageData?imageId="
        return [each | {"imageId": board.fetch(route + each["imageId"])} for each in shown]

    assert pictures("x/files") == pictures("x/events") != []
    ours, theirs = (card(run, plugin="histograms", tag="fc1") for run in ("x/files", "x/events"))
    assert ours == theirs != []


def test_event_files_win_a_tag(board):
    assert served(board, "images", "x/both", "loss.png") == {3: picture(50)}
    assert [step for _, step, _ in ask(board, "histograms/histograms", "x/both", "fc1")] == [3]
    assert ask(board, "text/text", "x/both", "notes.md")[0]["text"] == "<p>Won</p>"
    assert list(served(board, "images", "x/both", "samples/epoch_*.png")) == STEPS


@pytest.mark.parametrize(
    "fields",
    [
        ["x/events", "beside.png", None, 0, None, 0],
        ["x/files", "../events/beside.png", None, 0, None, 0],
        ["x/files", "notes.md", None, 0, None, 0],
        ["x/files", "samples/epoch_*.png", 3, 0, None, 0],
        ["x/files", "loss.png", None, "a", None, 0],
        "nonsense",
    ],
)
def test_a_key_can_name_only_a_listed_image(board, fields):
    fields = [*fields, ""] if isinstance(fields, list) else fields  # The experiment.
    key = "multiformat." + base64.urlsafe_b64encode(json.dumps(fields).encode()).decode()
    with pytest.raises(urllib.error.HTTPError, match="404"):
        board.fetch(f"/data/plugin/images/individualImage?blob_key={key}")


def test_serve(board, logdir):
    arguments = [COMMAND, "serve", f"--logdir={logdir}", "--host=127.0.0.1", "--port=0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            flags = f"--grpc_data_provider={address}", "--samples_per_plugin=audio=2"
            with Board(*flags, stock=True) as far:
                far.expect(lambda: tags_served(far, "images").get("files"), TAGS["images"])
                shown, expected = dashboards(far, "files"), dashboards(board, "x/events")
                assert list(shown.pop(("audio", "speech_*.wav"))[2]) == [1, 10]
                assert shown == {key: expected[key] for key in shown}
        finally:
            server.terminate()


def test_an_export_shows_the_same_in_a_stock_tensorboard(board, logdir, tmp_path):
    assert command("export", logdir, "--to", tmp_path / "out").returncode == 0
    with Board(f"--logdir={tmp_path}/out", stock=True) as stock:
        stock.expect(lambda: tags_served(stock, "text"), {"files": TAGS["text"]})
        assert dashboards(stock, "files") == dashboards(board, "x/events")
        assert tags_served(stock, "images")["both"] == ["samples/epoch_*.png"]


def test_a_provider_on_an_object_store(logdir):
    url = "memory://media-test"
    fsspec.filesystem("memory").put(str(logdir / "files"), f"{url}/a", recursive=True)
    data, request = MultiformatDataProvider(url), {"experiment_id": "", "downsample": 2}
    try:
        assert {"images", "audio", "histograms", "text"} < set(data.list_plugins(experiment_id=""))
        listed = data.read_blob_sequences(plugin_name="images", **request)["a"]
        keys = [blob.blob_key for blob in listed["samples/epoch_*.png"][-1].values]
        assert [data.read_blob(blob_key=key) for key in keys] == [b"8", b"6", picture(10)]
        counted = data.read_tensors(plugin_name="histograms", **request)["a"]["fc1"]
        assert [(each.step, each.numpy[:, 2].sum()) for each in counted] == [(1, 200), (10, 200)]
    finally:
        fsspec.filesystem("memory").rm(url, recursive=True)
    with pytest.raises(errors.NotFoundError):
        data.read_blob(blob_key=keys[-1])


def test_the_drop_in_accumulator(logdir):
    everything = event_accumulator.STORE_EVERYTHING_SIZE_GUIDANCE
    ours = EventAccumulator(logdir / "files", everything).Reload()
    stock = event_accumulator.EventAccumulator(str(logdir / "events"), everything).Reload()
    assert ours.Images("samples/epoch_*.png") == stock.Images("samples/epoch_*.png")
    assert ours.Audio("speech_*.wav") == stock.Audio("speech_*.wav")
    assert ours.Tensors("notes.md") == stock.Tensors("notes.md")
    assert ours.PluginTagToContent("text") == stock.PluginTagToContent("text")
    assert {
        plugin: sorted(ours.Tags()[plugin]) for plugin in TAGS if plugin != "text"
    }.items() < TAGS.items()
    for event, row in zip(ours.Histograms("fc1"), WEIGHTS, strict=True):
        value = event.histogram_value
        assert (value.min, value.max, value.num) == (row.min(), row.max(), row.size)
        assert (value.sum, value.sum_squares) == pytest.approx((row.sum(), (row**2).sum()))
    quantiles = dict(ours.CompressedHistograms("fc1")[-1].compressed_histogram_values)
    assert quantiles[5000] == pytest.approx(np.median(WEIGHTS[-1]), abs=0.1)
    assert [
        event.step for event in EventAccumulator(logdir / "files").Reload().Histograms("fc1")
    ] == [10]
    assert [e.step for e in EventAccumulator(logdir / "both").Reload().Images("loss.png")] == [3]
    with pytest.raises(KeyError):
        ours.Images("fc1")


@pytest.mark.parametrize(
    "tag", ["loss.png", "samples/epoch_*.png", "speech_*.wav", "fc1", "notes.md"]
)
def test_the_drop_in_plugin_multiplexer(logdir, tag):
    def plain(events):
        return [
            (e.wall_time, e.step, tensor_util.make_ndarray(e.tensor_proto).tolist()) for e in events
        ]

    ours = EventMultiplexer().AddRun(logdir / "files", "a").Reload()
    stock = plugin_event_accumulator.EventAccumulator(str(logdir / "events")).Reload()
    assert plain(ours.Tensors("a", tag)) == plain(stock.Tensors(tag))
    described, expected = ours.AllSummaryMetadata()["a"][tag], stock.SummaryMetadata(tag)
    assert described.data_class == expected.data_class
    assert tag in ours.PluginRunToTagToContent(expected.plugin_data.plugin_name)["a"]
