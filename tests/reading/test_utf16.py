"""UTF-16 with a byte-order mark, as Windows PowerShell's `>` writes it."""

import gzip
import json

import pytest

from tests.support.logs import append, csv_text, jsonl_text, points, read, records, store_of, write

COLUMNS = {"step": [1, 2, 3], "coût": [0.5, 0.25, 0.125]}
EXPECTED = {".": {"coût": [(1, 0.5), (2, 0.25), (3, 0.125)]}}
TEXTS = {
    "log.csv": csv_text(COLUMNS),
    "log.json": json.dumps(COLUMNS, ensure_ascii=False),
    "log.jsonl": jsonl_text(records(COLUMNS)),
}


@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize("name", [*TEXTS, "log.csv.gz"])
def test_it_reads_as_utf8_does(logs, name, order):
    text = "\ufeff" + TEXTS[name.removesuffix(".gz")].replace("\n", "\r\n")
    data = text.encode(f"utf-16-{order}")
    write(logs, {name: gzip.compress(data) if name.endswith(".gz") else data})
    found = read(write(logs, {"config.json": '{"lr": 0.1}'.encode("utf-16")}))
    assert (points(found), found.notices) == (EXPECTED, [])
    assert found.runs["."].hparams == {"lr": 0.1}


def test_it_is_followed_through_half_written_characters(logs):
    rows = "".join(f"{step},{step / 8}\r\n" for step in range(9000))
    store = store_of(write(logs, {"log.csv": f"step,loss\r\n{rows}".encode("utf-16")}))
    store.load()
    more = "9000,0.5\r\n".encode("utf-16-le")
    for piece, last in ((more[:5], (8999, 8999 / 8)), (more[5:], (9000, 0.5))):
        append(logs / "log.csv", piece)
        assert points(store.load())["."]["loss"][-1] == last
