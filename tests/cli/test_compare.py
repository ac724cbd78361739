"""Tables of groups and best steps against pandas' arithmetic, and the ways to print them."""

import math
import os

import numpy as np
import pytest
from markdown_it import MarkdownIt

from tb_multiformat import read_scalars, summarize
from tests.support.events import write_events
from tests.support.logs import command, write
from tests.support.study import RATES, spread, write_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return folder, write_study(folder)


@pytest.mark.parametrize("tag", ["val_loss", "val_acc"])
def test_a_row_a_group(study, tag):
    folder, logged = study
    table = summarize(folder, group_over="seed", at_best="val_loss").set_index("hparams.lr")
    assert table[["runs", "finished"]].to_numpy().tolist() == [[4, 3], [4, 4], [4, 2]]
    for rate in RATES:
        seeds = logged[logged.lr == rate].groupby("seed")
        best = logged.loc[seeds.val_loss.idxmin()]
        expected = {
            f"{tag}.last": seeds.tail(1)[tag],
            f"{tag}.min": seeds[tag].min(),
            f"{tag}.at_best": best[tag],
            "best_step": best.epoch,
        }
        for column, values in expected.items():
            found = table.loc[rate, [f"{column}.{each}" for each in ("mean", "std", "count")]]
            np.testing.assert_allclose(found.astype(float), [*spread(values), 4])


def test_filters_apply_before_the_mean(study):
    table = summarize(study[0], runs="lr0.1_s[24]", group_over="seed")
    assert table[["group", "runs", "finished"]].to_numpy().tolist() == [["lr=0.1", 2, 2]]
    assert math.isfinite(table.loc[0, "val_loss.last.mean"])


def test_a_seed_that_died_before_its_first_row_counts_as_unfinished(logs):
    write_events(logs / "a", {"step": [1], "loss": [2]}, {"seed": 1})
    write_events(logs / "b", hparams={"seed": 2})
    (row,) = summarize(logs, group_over="seed").to_dict("records")
    assert (row["runs"], row["finished"], row["loss.last.count"]) == (2, 1, 1)


def test_seeds_whose_only_runs_have_other_names_are_averaged(logs):
    for seed in (1, 3):
        write_events(logs / f"ppo_seed{seed}/Mar0{seed}_10-00-00", {"step": [1], "loss": [seed]})
    write_events(logs / "died", hparams={"seed": 2, "lr": 9})
    table = summarize(logs, group_over="seed").set_index("group")
    assert table["loss.last.mean"].dropna().tolist() == [2]
    assert table.loc["lr=9", ["runs", "finished"]].tolist() == [1, 0]


def test_the_runs_of_one_job_share_a_best_step(logs):
    write_events(logs / "a/train", {"step": [1, 2, 3], "loss": [9, 8, 7]})
    write_events(logs / "a/val", {"step": [1, 2, 3], "loss": [5, 4, 6], "odd": [1, 2, 3]})
    write_events(logs / "a/test", {"step": [1, 3], "loss": [1, 1]})
    at_best = summarize(logs, at_best="val/loss").set_index("run")["loss.at_best"]
    assert at_best.dropna().to_dict() == {"a/train": 8, "a/val": 4}
    assert summarize(logs, at_best="odd:max").best_step.tolist() == [3, 3, 3]
    with pytest.raises(ValueError, match="'odd:min' or 'odd:max'"):
        summarize(logs, at_best="odd")


def test_points_with_their_hparams(study):
    folder, logged = study
    frame = read_scalars(folder, tags="val_acc", hparams=True)
    ours = frame.groupby(["hparams.lr", "hparams.train.seed"]).value.sum()
    np.testing.assert_allclose(ours, logged.groupby(["lr", "seed"]).val_acc.sum())


def test_the_table_fits_the_terminal(logs):
    tags = [f"{kind}_{n}" for n in range(20) for kind in ("memory", "loss")]
    rows = [f"{step},{1.7e9 + step * 3725},{','.join(['0.5'] * 41)}\n" for step in (0, 1)]
    text = "".join([f"step,timestamp,{','.join(tags)},val_loss\n", *rows])
    write(logs, {f"{'long-' * 20}{n}/log.csv": text for n in (1, 2)})
    lines = command("compare", logs, env={**os.environ, "COLUMNS": "90"}).stdout.splitlines()
    assert max(map(len, lines)) <= 90
    head, first, _, footer = map(str.split, lines)
    assert head == ["run", "val_loss.last", "loss_0.last", "last_step", "duration", "updated"]
    assert first[0].endswith("long-1")
    assert first[1:6] == ["0.5", "0.5", "1", "1h", "2m"]
    assert footer[0] == "(39"


def test_reports_escape_users_text_and_mark_the_best(logs):
    odd = r"_a_|*b* <i>&amp; [x](y) \ 50% $#{}~^`"
    for name, note, loss in (("[1]", odd, -0.5), ("b", "plain", 0.25), ("c", "plain", "nan")):
        write(logs / name, {"args.yaml": f"note: '{note}'", "log.csv": f"step,my_loss\n1,{loss}\n"})
    markdown = command("compare", logs, "--markdown").stdout
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    cells = [[(c.type, c.content) for c in each.children] for each in tokens if each.children]
    assert cells[3:5] == [[("text", "[1]")], [("text", odd)]]
    assert [line.rsplit("|", 2)[1] for line in markdown.splitlines()[2:]] == [
        " **-0.5000** ",
        " 0.2500 ",
        " NaN ",
    ]
    assert command("compare", logs, "--latex").stdout.splitlines()[3:6] == [
        r"run & note & my\_loss \\",
        r"\midrule",
        r"{[}1] & \_a\_\textbar{}{*}b{*} \textless{}i\textgreater{}\&amp; {[}x](y) "
        r"\textbackslash{} 50\% \$\#\{\}\textasciitilde{}\textasciicircum{}` & "
        r"\textbf{$-$0.5000} \\",
    ]


def test_diff_lists_only_what_differs(logs):
    for name, settings, loss in (("first", "lr: 1\nwd: 2", 0.5), ("second", "lr: 1.0", "nan")):
        files = {"args.yaml": settings, "log.csv": "step,a\n1,1\n"}
        write(logs / name, {**files, "val/log.csv": f"step,loss\n1,{loss}\n"})
    assert [
        line.split() for line in command("diff", logs, "fi", "second/").stdout.splitlines()
    ] == [
        ["first", "second", "change"],
        ["hparams.wd", "2", "-"],
        ["val/loss.last", "0.5", "NaN"],
    ]


def test_a_job_is_no_empty_line_above_its_log(logs):
    files = {f"{job}/.hydra/config.yaml": f"lr: {n}" for n, job in enumerate(("ran", "died"))}
    write(logs, files | {"ran/version_0/metrics.csv": "step,loss\n1,0.5\n"})
    lines = command("compare", logs).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["run", "died", "ran/version_0"]


def test_a_report_keeps_the_digits_of_a_small_mean_beside_large_ones(logs):
    finals = {"sac": (-3.24, -3.30), "ppo": (-1500, -1600), "a2c": (-2500, -2600)}
    rows = (
        f"{model},{seed},{step},{final * (3 - step)}\n"
        for model, each in finals.items()
        for seed, final in enumerate(each)
        for step in (1, 2)
    )
    write(logs, {"results.csv": "model,seed,step,reward\n" + "".join(rows)})
    report = command("compare", logs, "--markdown", "--group-over", "seed").stdout
    assert "| **-3.270 ± 0.042** |" in report
    assert "| -1550 ± 71 |" in report


def test_a_report_has_a_metric_of_unknown_meaning_but_no_bookkeeping(logs):
    table = "step,epoch,lr,loss,success\n1,0,0.2,0.9,0.2\n2,1,0.1,0.5,0.625\n"
    report = command("compare", write(logs, {"a/metrics.csv": table}), "--markdown").stdout
    assert report.splitlines()[0] == "| run | loss | success |"
