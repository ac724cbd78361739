from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tb_multiformat import event_multiplexer, read_scalars
from tests.support.corpus import faults, stage
from tests.support.events import write_events
from tests.support.logs import command, tree, write
from tools.board import Board


def exported(folder):
    reader = EventAccumulator(str(folder)).Reload()
    return {tag: [e.value for e in reader.Scalars(tag)] for tag in reader.Tags()["scalars"]}


def test_a_stock_tensorboard_opens_an_export(tmp_path):
    cases = {"guild/": "tools/guild-statuses", "mlflow/": "tools/mlflow-sqlite"}
    for prefix, case in cases.items():
        logs = stage(case, tmp_path)
        before = tree(logs)
        assert command("export", logs, "--to", tmp_path / "out" / prefix).returncode == 0
        assert tree(logs) == before
    with Board(f"--logdir={tmp_path}/out", stock=True) as board:
        board.expect(lambda: faults(board, cases), [])


def test_run_names_cannot_lead_out_of_the_target(logs, tmp_path):
    rows = "".join(
        f"1,{run},{n}\n" for n, run in enumerate(["x/../../../up", "b" * 300, "tfevents"])
    )
    write(logs, {"metrics.csv": "step,run,loss\n" + rows})
    assert command("export", logs, "--to", tmp_path / "deep/out").returncode == 0
    files = list(tmp_path.rglob("events.out.*"))
    assert all(path.is_relative_to(tmp_path / "deep/out") for path in files)
    assert sorted(read_scalars(tmp_path / "deep/out").value) == [0, 1, 2]


def test_in_place_is_repeatable_and_ignored(logs):
    write(logs, {"a/metrics.csv": "step,x,y\n1,0.5,1\n", "a/extra.csv": "step,z\n1,2\n"})
    write_events(logs / "a", {"step": [1], "y": [3]})
    before, copy = read_scalars(logs), logs / "a/.tb-multiformat"
    assert command("export", logs, "--in-place").stdout == "Exported 2 runs.\n"
    assert (exported(copy), exported(copy / "extra")) == ({"x": [0.5]}, {"z": [2]})
    assert read_scalars(logs).equals(before)
    assert sorted(event_multiplexer.EventMultiplexer().AddRunsFromDirectory(logs).Runs()) == [
        "a",
        "a/extra",
    ]

    (first,) = copy.glob("events*")
    stamp = first.stat().st_mtime_ns
    command("export", logs, "--in-place")
    assert first.stat().st_mtime_ns == stamp

    write(logs, {"a/metrics.csv": "step,x,y\n1,0.75,1\n"})
    (logs / "a/extra.csv").unlink()
    command("export", logs, "--in-place")
    (second,) = (path for path in copy.iterdir() if path.is_file())
    assert second.name != first.name
    assert (exported(copy), exported(copy / "extra")) == ({"x": [0.75]}, {})


def test_in_place_follows_no_link(logs, tmp_path):
    write(logs, {"a/metrics.csv": "step,x\n1,1\n", "b/metrics.csv": "step,x\n1,1\n"})
    (tmp_path / "elsewhere").mkdir()
    (logs / "a/.tb-multiformat").symlink_to(tmp_path / "elsewhere")
    done = command("export", logs, "--in-place")
    assert (done.returncode, done.stdout) == (1, "Exported 1 run.\n")
    assert "a link is in the way" in done.stderr
    assert not list((tmp_path / "elsewhere").iterdir())
