"""Files that a script wrote with `str()` or `print`, and that are no console log."""

import json
import pprint

import numpy as np
import pytest

from tb_multiformat.formats.csv.format import Delimited
from tb_multiformat.model.options import ReadOptions
from tests.support.logs import points, read, records, said, write

HISTORY = {"epoch": [1, 2, 3], "loss": [0.9, 0.5, 0.25], "val_loss": [1.0, 0.75, 1e-05]}
CURVES = {tag: [*zip([1, 2, 3], HISTORY[tag], strict=True)] for tag in ("loss", "val_loss")}


@pytest.mark.parametrize("name", ["history.txt", "history.json", "history.log"])
@pytest.mark.parametrize(
    "text",
    [
        str(HISTORY),
        f"\ufeff{HISTORY}\r\n",
        str(records(HISTORY)),
        pprint.pformat(records(HISTORY), width=30),
        str({key: tuple(values) for key, values in HISTORY.items()}),
        str({key: [*np.array(values)] for key, values in HISTORY.items()}),
        str({key: np.array(values) for key, values in HISTORY.items()}),
        str(HISTORY).replace("0.5", "tensor(0.5000, device='cuda:0', grad_fn=<MeanBackward0>)"),
    ],
)
def test_a_dictionary_or_list_written_with_str_is_a_document(logs, name, text):
    assert points(read(write(logs, {name: text}))) == {".": CURVES}


@pytest.mark.parametrize("as_text", [str, json.dumps])
def test_a_history_that_was_made_text_before_it_was_dumped_is_read(logs, as_text):
    write(logs, {"history.json": json.dumps(as_text(HISTORY))})
    assert points(read(logs)) == {".": CURVES}


def test_python_s_own_words_keep_their_meaning(logs):
    config = {"amp": True, "clip": None, "note": 'it\'s "(None)", é', "betas": (0.9,), 1: "a"}
    files = {"history.txt": str({"loss": [1.0, float("nan")]}), "config.json": str(config)}
    snapshot = read(write(logs, files))
    assert points(snapshot) == {".": {"loss": [(0, 1.0), (1, "nan")]}}
    hparams = snapshot.runs["."].hparams
    assert (hparams["amp"], hparams["note"], hparams["1"]) == (True, config["note"], "a")


@pytest.mark.parametrize("padding", range(3))
def test_a_large_one_is_read_wherever_its_head_is_cut(logs, padding):
    rows = [{"step": n, "loss": np.float64(1 / n), "note": "a, b"} for n in range(1, 20_001)]
    write(logs, {"history.txt": " " * padding * 23 + str(rows)})
    assert points(read(logs))["."]["loss"] == [(n, 1 / n) for n in range(1, 20_001)]


def test_nothing_in_it_is_run(logs, tmp_path):
    call = f"open({str(tmp_path / 'ran')!r}, 'w')"
    read(write(logs, {"history.txt": f"{{'loss': [1, 0.5], 'x': {call}}}"}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [(str(HISTORY)[:-9], "half written"), ("{'loss': " + "[" * 200_000, "levels of nesting")],
    ids=["cut", "deep"],
)
def test_a_broken_one_gets_a_notice(logs, text, cause):
    assert cause in said(read(write(logs, {"history.txt": text})))


def test_a_console_log_may_open_with_a_dictionary(logs):
    lines = "".join(f"epoch {n} loss {1 / n}\n" for n in (1, 2, 4))
    [curves] = points(read(write(logs, {"log.txt": f"{{'lr': 0.1}}\n{lines}"}))).values()
    assert curves["loss"] == [(1, 1), (2, 0.5), (4, 0.25)]


def test_one_column_may_have_a_phrase_for_a_header(logs):
    text = "% mean class accuracy (train set)\t\n 2.5e+01\t\n 5.0e+01\t\n 7.5e+01\t\n"
    [curves] = points(read(write(logs, {"train.log": text}))).values()
    assert curves == {"% mean class accuracy (train set)": [(0, 25), (1, 50), (2, 75)]}


def is_a_table(text):
    return Delimited().recognizes(text.encode(), ".out", ReadOptions())


def test_numbers_among_sentences_are_no_table():
    assert not is_a_table("The loss was as follows\n3\n2\n1\nand then it rose\n4\nso we stopped\n")


@pytest.mark.parametrize("end", ["\r", "\n"])
@pytest.mark.parametrize("stroke", ["█", "#"])
def test_progress_bars_are_no_table(end, stroke):
    bars = (f"{n:3}%|{stroke * (n // 10):10}| {n}/100 [00:00<00:40, 9.5it/s]" for n in range(100))
    opening = f"Fetching: 100%|{stroke * 10}| 40/40 [00:00<00:00, 9.1it/s]\nencoding the data\n"
    assert not is_a_table(opening + end.join(bars))


def test_a_table_of_percentages_between_strokes_is_still_one():
    assert is_a_table("epoch|acc|loss|lr\n1|50%|0.9|0.1\n2|60%|0.7|0.1\n3|70%|0.5|0.1\n")
