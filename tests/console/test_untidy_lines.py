"""Lines that vary in small ways, as in public logs, stay one curve and lose no point."""

from itertools import product

import pytest

from tb_multiformat.formats.console import fields
from tests.support.logs import csv_text, points, read, write

LOSSES = [0.91, 0.62, 0.47, 0.38, 0.33, 0.31]


def each_epoch(line):
    return "".join(line(epoch, loss) + "\n" for epoch, loss in enumerate(LOSSES, 1))


CASES = {
    "a best score that starts as None": lambda n, v: (
        f"epoch {n} min_loss:{LOSSES[n - 2] if n > 1 else None}, val_loss:{v}"
    ),
    "a box that a long cell widens": lambda n, v: (
        f"Epoch {n}/6\n| Total Loss  | {v}{' ' * (400 if n == 3 else 9)}|"
    ),
    "a counter in two spellings": lambda n, v: (
        f"('Epoch: ', {n})\n('after epoch: ', {n})\n('Loss: ', {v})"
    ),
    "ranks that srun labels": lambda n, v: f"0: epoch {n} loss {v}\n1: epoch {n} loss {v + 1}",
    "ranks that name their device": lambda n, v: (
        f"[GPU0] epoch {n} loss {v}\n[GPU1] epoch {n} loss {v + 1}"
    ),
    "a name with a threshold": lambda n, v: f"epoch {n} mAP@0.5:0.95 {v}",
    "a row that is glued to its header's bar": lambda n, v: (
        f"Epoch {n}/6\n  Class  P  mAP: 100%|####| 4/4 [0:03<0:00]{'all':>20}  0.5  {v}"
    ),
    "a name with qualifiers": lambda n, v: (
        f"Epoch {n}\n Average Precision  (AP) @[ IoU=0.50 | area=   all ] = {v}"
    ),
    "an accuracy by rank": lambda n, v: f"Epoch {n} loss {v + 1}\nCMC curve, Rank-1  :{v}%",
    "a counter with its split": lambda n, v: f"Epoch(val) [{n}][100/100]  top1: {v}",
    "an epoch that is announced at its end": lambda n, v: (
        f"Train loss: {v}\nEpoch {n} finished in {v + 9:.1f}s"
    ),
    "a count that is written into its bar": lambda n, v: (
        f"Epoch: {n}\n [====>..]  Tot: 31ms | Loss: {v}\b\b\b\b 391/391 \r"
    ),
    "no word but learn": lambda n, v: f"{n}:\tlearn: {v}\ttest: {v + 1}\ttotal: {n}.5s",
    "a score that opens a sentence": lambda n, v: (
        f"Epoch {n} loss {v + 1}\nAccuracy of the network on the 500 test images: {v} %"
    ),
    "other words": lambda n, v: f"Epoche {n}: Verlust {v}",
}


@pytest.mark.parametrize("case", CASES)
def test_the_curve_is_whole(logs, case):
    found = points(read(write(logs, {"train.log": each_epoch(CASES[case])})))
    assert [*enumerate(LOSSES, 1)] in [curve for tags in found.values() for curve in tags.values()]


def test_a_stage_without_steps_is_not_folded_into_the_next(logs):
    first = each_epoch(lambda n, v: f"Epoch {n}/6 | Loss: {v}")
    second = each_epoch(lambda n, v: f"Epoch {n}/6 | Loss: {v + 5} | Step: {100 * n}")
    found = points(read(write(logs, {"train.log": first + second})))
    curves = [curve for tags in found.values() for curve in tags.values()]
    assert [*enumerate(LOSSES, 1)] in curves
    assert [(100 * n, v + 5) for n, v in enumerate(LOSSES, 1)] in curves


def test_a_log_of_another_launch_than_the_table_beside_it_keeps_its_curves(logs):
    table = csv_text({"epoch": range(1, 7), "val_loss": [v + 1 for v in LOSSES]})
    log = each_epoch(lambda n, v: f"epoch {n} val_loss {v}")
    found = points(read(write(logs, {"train.log": log, "metrics.csv": table})))
    assert sorted(tags["val_loss"][0][1] for tags in found.values()) == [0.91, 0.91 + 1]


def test_a_project_that_is_also_its_environment_shows_its_own_logs(logs):
    log = each_epoch(lambda n, v: f"epoch {n} loss {v}")
    files = {"pyvenv.cfg": "", "runs/a/train.log": log, "Lib/site/train.log": log}
    assert list(points(read(write(logs, files)))) == ["runs/a"]


def test_the_sections_of_a_box_name_its_rows(logs):
    def box(n, v):
        rows = {"rollout/": "", "   loss": v + 1, "time/": "", "   total_timesteps": 64 * n}
        rows |= {"train/": "", "   value_loss": v}
        return "\n".join(["-" * 35, *(f"| {a:20} | {b:<8} |" for a, b in rows.items()), "-" * 35])

    (tags,) = points(read(write(logs, {"train.log": each_epoch(box)}))).values()
    assert tags.keys() == {"rollout/loss", "train/value_loss"}
    assert tags["train/value_loss"] == [(64 * n, v) for n, v in enumerate(LOSSES, 1)]


def test_samples_out_of_a_total_are_the_step_and_their_percentage_is_not(logs):
    places = [(epoch, done) for epoch in (1, 2) for done in (0, 200, 400)]
    lines = (
        f"Train Epoch: {epoch} [{done}/600 ({done // 6}%)]\tLoss: {v}\n"
        for (epoch, done), v in zip(places, LOSSES, strict=True)
    )
    found = points(read(write(logs, {"train.log": "".join(lines)})))
    assert found == {".": {"train/Loss": [(200 * n, v) for n, v in enumerate(LOSSES)]}}


def test_a_split_before_a_batch_count_names_the_values(logs):
    def lines(n, v):
        tests = (f"Test:  [{batch:2}/20]  loss: {v + batch}" for batch in (0, 10, 19))
        return "\n".join([f"Epoch: [{n}]  loss: {v}", *tests])

    (tags,) = points(read(write(logs, {"train.log": each_epoch(lines)}))).values()
    assert {tag: len(curve) for tag, curve in tags.items()} == {"loss": 6, "test/loss": 18}


def test_a_fractional_epoch_that_starts_over_is_a_new_launch(logs):
    launch = each_epoch(lambda n, v: f"{{'loss': {v}, 'epoch': {n / 4}}}")
    found = points(read(write(logs, {"train.log": launch + launch.replace("0.91", "0.95")})))
    assert {run: len(tags["loss"]) for run, tags in found.items()} == {".": 6, "pass=1": 6}


def test_a_document_that_quotes_a_few_scores_is_no_log(logs):
    words = [a + b for a in "bcdfghjklm" for b in ("ath", "end", "ick", "ond", "ump", "yre")]
    lines = [f"{word}{ending}: {n}" for ending in "xyz" for n, word in enumerate(words)]
    lines[::30] = [f"Accuracy: {v}" for v in LOSSES]
    assert not read(write(logs, {"slides.txt": "\n".join(lines) + "\n"})).runs


def test_an_editors_settings_yield_to_the_trainings(logs):
    files = {
        "train.log": each_epoch(lambda n, v: f"epoch {n} loss {v}"),
        "settings.json": '{"editor.tabSize": 4}',
        "my_config.json": '{"lr": 0.1, "batch_size": 8}',
    }
    assert read(write(logs, files)).runs["."].hparams == {"lr": 0.1, "batch_size": 8}


def test_a_vocabulary_is_refused_before_its_lines_are_learned(logs):
    pairs = (f"{a}{b} {c}{d}\n" for a, b, c, d in product("abcdefghijklm", repeat=4))
    merges = "#version: 0.2\nep och\ntrain loss\n1 2\n" + "".join(pairs)
    fields.learn.cache_clear()
    assert not read(write(logs, {"merges.txt": merges})).runs
    assert fields.learn.cache_info().misses < 100
