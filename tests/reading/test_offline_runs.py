"""The offline runs of SwanLab, ClearML and Comet, and downloads from dashboards."""

import json
import shutil
import zipfile

from tests.support.corpus import stage
from tests.support.logs import append, everything, jsonl_text, points, read, said, store_of, write

KEY = "6f03de556162ce1944e3dcfb0be989d7"


def test_swanlab_is_followed_to_its_end(tmp_path):
    logs = stage("containers/swanlab-offline", tmp_path)
    [file] = logs.rglob("*.swanlab")
    data = file.read_bytes()
    file.write_bytes(data[:1000])
    store = store_of(logs)
    assert store.load().runs["swanlog/baseline"].status == "unknown"
    append(file, data[1000:])
    run = store.load().runs["swanlog/baseline"]
    assert (run.status, run.hparams) == ("success", {"lr": 0.001, "batch_size": 32})
    assert run.series["val/acc"].count == 20
    file.write_bytes(data[:6] + b"\x09" + data[7:])
    assert "unknown version 9" in said(read(logs))


def test_a_clearml_session_is_one_run_as_a_folder_a_zip_or_both(tmp_path):
    logs = stage("containers/clearml-offline", tmp_path)
    [folder] = logs.glob("offline/*")
    event = {"type": "training_stats_scalar", "value": 0.75, "timestamp": 1741943525000}
    single = {**event, "metric": "Summary", "variant": "test_acc", "iter": -(2**31)}
    machine = {**event, "metric": ":monitor:gpu", "variant": "gpu_0_utilization", "iter": 3}
    append(folder / "metrics.jsonl", jsonl_text([[single, machine]]))
    found = read(logs)
    [tags] = points(found).values()
    assert tags.keys() == {"loss/train", "loss/val", "accuracy/val", "test_acc"}
    assert tags["test_acc"] == [(14, 0.75)]
    assert found.runs["offline/baseline"].hparams == {"lr": 0.001, "batch_size": 32}
    shutil.make_archive(folder, "zip", folder)
    assert everything(read(logs)) == everything(found)
    shutil.rmtree(folder)
    assert everything(read(logs)) == everything(found)


def test_comet_has_contexts_names_and_metrics_without_steps(logs):
    def metric(name, value, context=None, **counts):
        logged = {"metricName": name, "metricValue": value, "step": None, "epoch": None, **counts}
        return {"context": context, "local_timestamp": 1741943525000, "metric": logged}

    payloads = [
        {"key": "Name", "value": "baseline"},
        {"params": {"paramName": "sizes", "paramValue": [1, 2]}},
        *(metric("loss", value, "train", step=step) for step, value in ((5, 0.5), (10, "NaN"))),
        *(metric("acc", epoch / 4, step=10, epoch=epoch) for epoch in (1, 2)),
        *(metric("gap", value) for value in (3, 2)),
        metric("sys.cpu.percent.avg", 50),
    ]
    with zipfile.ZipFile(logs / f"{KEY}.zip", "w") as archive:
        described = {"offline_id": KEY, "customer_error_reported": True}
        archive.writestr("experiment.json", json.dumps(described))
        archive.writestr("messages.json", jsonl_text({"payload": p} for p in payloads) + "{\n")
    found = read(write(logs, {f"{KEY[::-1]}.zip": b"PK\x03\x04"}))
    curves = {"train_loss": [(5, 0.5), (10, "nan")], "acc": [(1, 0.25), (2, 0.5)]}
    assert points(found) == {"baseline": {**curves, "gap": [(0, 3), (1, 2)]}}
    assert (found.runs["baseline"].status, [*found.runs["baseline"].hparams]) == (
        "failure",
        ["sizes"],
    )
    assert "skipped a line that is not a message" in said(found)
    assert "is not a valid archive" in said(found)


def test_downloads_are_charted_under_their_metrics_names(logs):
    series = "0.0,1741943525059,0.5\n10.0,1741943566730,0.25\n"
    traces = [{"x": [0, 10], "y": [0.5, 0.25], "type": "scattergl", "name": n} for n in "ab"]
    rows = [(0, "0.5"), (10, "0.25")]
    fetched = [{"metricName": "acc", "metricValue": value, "step": step} for step, value in rows]
    files = {
        "api/fetched.json": json.dumps(fetched),
        "neptune/SEG-14__train_loss.csv": series,
        "neptune/bleu.csv": series,
        "resaved/SEG-14__gap.csv": series.replace(".0,", ",").replace(",", ";"),
        "neptune/GPT-2__small.csv": "step,loss\n0,0.5\n10,0.25\n",
        "comet/val_loss VS step_chart_data.json": json.dumps(traces),
    }
    curve = [(0, 0.5), (10, 0.25)]
    assert points(read(write(logs, files))) == {
        "api/fetched": {"acc": curve},
        "neptune/SEG-14": {"train_loss": curve},
        "resaved/SEG-14": {"gap": curve},
        "neptune/bleu": {"bleu": curve},
        "neptune/GPT-2__small": {"loss": curve},
        "comet/a": {"val_loss": curve},
        "comet/b": {"val_loss": curve},
    }


def test_neptunes_series_is_read_below_a_title_and_its_times_are_never_values(logs):
    series = "0.0,1741943525059,0.5\n10.0,1741943566730,0.25\n20.0,1741943607560,0.125\n"
    titles = [
        "Run 14\n",
        "Loss of run 14,,\n,,\n",
        "# exported\n",
        "sep=,\n",
        "Date,2024-03-01\n\n",
    ]
    files = {f"SEG-{n}__loss.csv": title + series for n, title in enumerate(titles)}
    files["SEG-5__loss.csv"] = series.encode("utf-16")
    files["SEG-6__loss.csv"] = "0.0,1741943525059,\n10.0,1741943566730,\n"
    files["GPT-2__small.csv"] = "step,timestamp,loss\n" + series
    curve = {"loss": [(0, 0.5), (10, 0.25), (20, 0.125)]}
    runs = ["GPT-2__small", *(f"SEG-{n}" for n in range(6))]
    assert points(read(write(logs, files))) == dict.fromkeys(runs, curve)
