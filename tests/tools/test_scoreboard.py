"""The scoreboard, on a small invented repository."""

import json
import subprocess

import pytest

from tb_multiformat.model.notice import Notice
from tests.support.logs import csv_text, write
from tests.support.programs import require
from tools.scoreboard.__main__ import HERE, main
from tools.scoreboard.judge import FORMATS, judge, matches
from tools.scoreboard.shown import Curve, Shown, ShownRun

LOG = csv_text({"step": [10, 20, 30], "loss": [0.9, 0.5, 0.25]})
LOSS = {"words": ["loss"], "count": 3, "first": [10, 0.9], "last": [30, 0.25]}
CASE = {"file": "run/metrics.csv", "format": "table", "curves": [LOSS]}


@pytest.fixture
def board(tmp_path, capsys):
    """Runs the command on one entry for ada/net, whose remote is a local folder."""
    require("git")
    files = {"run/metrics.csv": LOG, "run/config.json": '{"lr": 0.01}', "other/metrics.csv": LOG}
    origin = write(tmp_path / "remote/ada/net", files | {"run/events.out.tfevents.1": "x"})
    (origin / "link.csv").symlink_to("run/metrics.csv")

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", "-C", origin, *identity, *arguments], text=True)

    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Labelled")
    commit = git("rev-parse", "HEAD").strip()
    write(origin, {"run/metrics.csv": "a later commit\n"})
    git("commit", "-qam", "Later")

    def run(*options, others=(), **changed):
        entry = {"repo": "ada/net", "commit": commit, "logs": ["*.csv"], "cases": [CASE]} | changed
        (tmp_path / "sample.json").write_text(json.dumps([entry, *others]))
        places = [f"--{name}={tmp_path / name}" for name in ("remote", "cache", "results")]
        code = main([str(tmp_path / "sample.json"), *places, "--jobs=1", *options])
        printed = capsys.readouterr()
        return code, printed.out + printed.err

    run.commit, run.results = commit, tmp_path / "results/sample.txt"
    return run


def test_clones_the_labelled_commit_and_records_each_verdict(board, tmp_path):
    case = CASE | {"hparams": {"lr": 0.01, "seed": 1}}
    code, printed = board("--write", "--verbose", cases=[case], logs=["/run"], most_runs=1)
    assert code == 0
    assert board.results.read_text().splitlines() == [
        "ada/net | clutter | runs | 2, over 1",
        "ada/net | false run | other/metrics.csv | 1",
        "ada/net | hparam | run/metrics.csv: lr = 0.01 | right",
        "ada/net | hparam | run/metrics.csv: seed = 1 | absent",
        "ada/net | table | run/metrics.csv | right",
    ]
    assert "table 1 1 100% 0 0% 0 0% 0 0% 0 0%" in " ".join(printed.split())
    assert "hparams: 1 of 2" in printed
    assert "with a false run: 1 of 1" in printed
    root = tmp_path / "cache" / board.commit
    assert f"{root}/other/metrics.csv: 1 runs ['other'], 1 tags ['loss']" in printed
    extracted = sorted(path.name for path in root.rglob("*.*"))
    assert extracted == ["config.json", "metrics.csv", "metrics.csv"]


def test_check_fails_on_a_changed_verdict_and_verbose_explains_it(board):
    board("--write")
    assert board("--check")[0] == 0
    longer = CASE | {"curves": [LOSS | {"count": 4}]}
    code, printed = board("--check", "--verbose", cases=[longer])
    assert code == 1
    assert "- ada/net | table | run/metrics.csv | right" in printed
    assert "+ ada/net | table | run/metrics.csv lacks loss | silently misread" in printed
    assert "wanted ['loss']: 4 points, (10, 0.9) to (30, 0.25)" in printed
    assert "tag 'loss': 3 points, (10, 0.9) to (30, 0.25); differs in count" in printed


@pytest.mark.parametrize(("options", "code"), [(["--only=ADA"], 0), ([], 2)])
def test_a_repository_that_is_not_judged_keeps_its_results(board, options, code):
    line = "bob/gone | console | train.log | right"
    write(board.results.parent, {board.results.name: f"{line}\nold/entry | json | a | right\n"})
    gone = {"repo": "bob/gone", "commit": "0" * 40, "logs": [], "cases": []}
    result, printed = board("--write", *options, others=[gone])
    assert (result, "unavailable: bob/gone" in printed) == (code, bool(code))
    assert board.results.read_text() == f"ada/net | table | run/metrics.csv | right\n{line}\n"


def test_a_folder_of_clones_is_used_in_place_of_the_remote(board, tmp_path):
    (tmp_path / "clones/ada+net").mkdir(parents=True)
    (tmp_path / "remote/ada/net").rename(tmp_path / "clones/ada+net/repo")
    assert board("--write", f"--clones={tmp_path / 'clones'}")[0] == 0
    assert board.results.read_text() == "ada/net | table | run/metrics.csv | right\n"


def test_a_load_past_the_time_limit_shows_nothing(board):
    slow = {f"{n}/metrics.csv": LOG for n in range(3000)}
    write(board.results.parents[1] / "cache" / board.commit, slow)
    board("--write", "--seconds=0.001")
    assert board.results.read_text().splitlines() == [
        "ada/net | failure | loading | too slow",
        "ada/net | table | run/metrics.csv lacks loss | missed in silence",
    ]


@pytest.mark.parametrize(
    ("curve", "notice", "verdict"),
    [
        (("loss", 3, (10, 0.9), (30, 0.25)), None, "right"),
        (("loss", 3, (0, 0.9), (2, 0.25)), None, "silently misread"),
        (("loss", 3, (10, 0.9), (30, 0.26)), None, "silently misread"),
        (("cost", 3, (10, 0.9), (30, 0.25)), ("guessed", "run/metrics.csv"), "silently misread"),
        (("loss", 2, (10, 0.9), (30, 0.25)), ("dropped", "run/other.csv"), "silently misread"),
        (
            ("loss", 2, (10, 0.9), (30, 0.25)),
            ("dropped", "run/metrics.csv"),
            "missed with a notice",
        ),
        (None, ("skipped", "run/metrics.csv"), "missed with a notice"),
        (None, ("skipped", "run"), "missed with a notice"),
        (None, ("skipped", "run/other.csv"), "missed in silence"),
    ],
)
def test_verdicts(tmp_path, curve, notice, verdict):
    runs = [ShownRun("run", [CASE["file"]], {}, [], [Curve("run", *curve)])] if curve else []
    notices = [Notice("a cause", "", *notice)] if notice else []
    entry = {"repo": "ada/net", "logs": ["*.csv"], "cases": [CASE]}
    assert [each.verdict for each in judge(entry, tmp_path, Shown(runs, notices))] == [verdict]


def test_globs():
    assert matches("*.log", "a/b.log")
    assert matches("/runs", "runs/a/b.csv")
    assert matches("/a[1].log", "a[1].log")
    assert not matches("/*.log", "a/b.log")


@pytest.mark.parametrize("manifest", sorted(HERE.glob("manifests/*.json")), ids=lambda p: p.stem)
def test_each_labelled_log_has_a_recorded_result(manifest):
    entries = json.loads(manifest.read_text(encoding="utf-8"))
    labelled = [(e["repo"], case["format"]) for e in entries for case in e["cases"]]
    lines = (HERE / "results" / f"{manifest.stem}.txt").read_text(encoding="utf-8").splitlines()
    recorded = [tuple(line.split(" | ")[:2]) for line in lines]
    assert sorted(labelled) == sorted(pair for pair in recorded if pair[1] in FORMATS)
