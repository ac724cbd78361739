"""The pictures, recordings and histograms that each tracker's own calls log."""

import io

import pytest
from PIL import Image

from tb_multiformat.bridge.media.summaries import read_steps
from tests.support.logs import read
from tests.support.media import contents, recording, steps

pytestmark = pytest.mark.trackers

PRELUDE = """
import json, os, sys, time, numpy
from PIL import Image

def picture(width):
    return Image.new("RGB", (width, 4), "red")
"""


def widths(media):
    """`{step: widths}`: each picture was given a width of its own."""
    return {
        step: [Image.open(io.BytesIO(data)).width for data in files]
        for _, step, files in read_steps(media, None)
    }


def test_wandb(logs, run_job):
    job = """
import wandb

with wandb.init(id="abc", name="a") as run:
    for step in (0, 5):
        histogram = wandb.Histogram(numpy.arange(100.0) ** (step + 1))
        run.log({"loss": 1, "val/sample": wandb.Image(picture(10 + step)), "w": histogram}, step)
    several = [wandb.Image(picture(width)) for width in (23, 21, 22)]
    run.log({"several": several, "speech": wandb.Audio("speech.wav")}, 6)
time.sleep(1)
with wandb.init(id="abc", resume="allow") as run:
    run.log({"val/sample": wandb.Image(picture(19))}, 9)
print(json.dumps([histogram.bins, histogram.histogram]))
"""
    (logs / "speech.wav").write_bytes(recording(800))
    edges, counts = run_job(logs, PRELUDE + job)
    (run,) = read(logs).runs.values()
    assert set(run.media) == {"val/sample", "several", "speech", "w"}
    assert widths(run.media["val/sample"]) == {0: [10], 5: [15], 9: [19]}
    assert widths(run.media["several"]) == {6: [23, 21, 22]}
    assert contents(run.media["speech"]) == {6: recording(800)}
    assert contents(run.media["w"])[5] == [*map(list, zip(edges, edges[1:], counts, strict=False))]


@pytest.mark.parametrize("store", ["mlruns", "sqlite:///mlflow.db"])
def test_mlflow(logs, run_job, store):
    job = """
import mlflow

mlflow.set_tracking_uri(sys.argv[1])
with mlflow.start_run(run_name="a"):
    mlflow.log_metric("loss", 1, step=7)
    mlflow.log_image(picture(9), "plots/roc.png")
    mlflow.log_image(picture(8), "data/input.png")
    mlflow.log_text("# Notes", "notes.md")
    for step in (2, 10):
        mlflow.log_image(picture(step), key="val/sample", step=step, synchronous=True)
"""
    run_job(logs, PRELUDE + job, store, MLFLOW_ALLOW_FILE_STORE="true")
    (run,) = read(logs).runs.values()
    assert contents(run.media["notes.md"]) == {7: b"# Notes"}
    assert {tag: widths(each) for tag, each in run.media.items() if each.kind == "images"} == {
        "plots/roc.png": {7: [9]},
        "val/sample/step_*.png": {2: [2], 10: [10]},
    }


def test_sacred(logs, run_job):
    job = """
from sacred import Experiment
from sacred.observers import FileStorageObserver

experiment = Experiment("a", save_git_info=False)
experiment.observers.append(FileStorageObserver("runs"))

@experiment.main
def main(_run):
    for epoch in (1, 2):
        picture(epoch).save(f"epoch_{epoch}.png")
        _run.add_artifact(f"epoch_{epoch}.png")
    raise FloatingPointError("diverged")

try:
    experiment.run()
except FloatingPointError:
    pass
"""
    run_job(logs, PRELUDE + job)
    snapshot = read(logs)
    assert steps(snapshot) == {"runs/1": {"epoch_*.png": [1, 2]}}
    (error,) = contents(snapshot.runs["runs/1"].media["error"]).values()
    assert b"FloatingPointError: diverged" in error
