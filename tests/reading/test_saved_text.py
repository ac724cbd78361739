"""One log, saved as people and spreadsheets save it."""

import json

import pytest

from tests.support.logs import points, read, said, write

CSV = "step,loss,acc\n1,0.5,0.25\n2,1.5,0.75\n3,1e-05,1\n"
TSV = CSV.replace(",", "\t")
ROWS = [
    {"step": s, "loss": x, "acc": a} for s, x, a in [(1, 0.5, 0.25), (2, 1.5, 0.75), (3, 1e-5, 1)]
]
JSON = json.dumps(ROWS, indent=1)
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)
CLEAN = {".": {"loss": [(1, 0.5), (2, 1.5), (3, 1e-5)], "acc": [(1, 0.25), (2, 0.75), (3, 1)]}}

ANY_TEXT = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "no last newline": str.rstrip,
    "empty lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "upper-case step": lambda text: text.replace("step", "STEP"),
    "padded names": lambda text: text.replace("loss", " loss "),
    "upper-case exponent": lambda text: text.replace("e-05", "E-05"),
}
DELIMITED = {
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": TSV.replace(".", ","),
    "quoted decimal commas": 'step,loss,acc\n1,"0,5","0,25"\n2,"1,5","0,75"\n3,1e-05,1\n',
    "pipes": CSV.replace(",", "|"),
    "spaces": CSV.replace(",", "    "),
    "tabs before commas": CSV.replace(",", "\t,"),
    "tabs before commas, or alone": CSV.replace(",", "\t,").replace("5\t,", "5\t"),
    "padded cells": CSV.replace(",", " ,  "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "title rows": "Training log,,\nMarch 2024,,\n,,\n" + CSV,
    "sep line": "sep=;\n" + CSV.replace(",", ";"),
    "comments": "# made by train.py\n" + CSV.replace("2,", "# halfway\n2,"),
    "commented header": "# " + CSV,
    "empty rows": CSV.replace("\n2", "\n,,\n2") + ",,\n",
    "empty columns": "".join(f",{line},,\n" for line in CSV.splitlines()),
    "header again": CSV.replace("3,", "step,loss,acc\n3,"),
    "python reprs": CSV.replace("0.5", "tensor(0.5)").replace("1.5", "np.float32(1.5)"),
    "underlined names": CSV.replace("acc\n", "acc\n----,----,---\n"),
    "remarks": CSV.replace("0.5", "0.5 ± 0.01").replace("1.5", "1.5*"),
    "fortran": CSV.replace("0.5", "0.05D+01"),
    "float steps": CSV.replace("\n1,", "\n1.0,").replace("\n2,", "\n2.0,"),
}


@pytest.mark.parametrize("change", ANY_TEXT)
@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl"])
def test_any_text_log(logs, suffix, change):
    clean = {"csv": CSV, "tsv": TSV, "json": JSON, "jsonl": JSONL}[suffix]
    snapshot = read(write(logs, {f"metrics.{suffix}": ANY_TEXT[change](clean)}))
    assert points(snapshot) == CLEAN
    assert not snapshot.notices


@pytest.mark.parametrize("change", DELIMITED)
def test_delimited_text(logs, change):
    snapshot = read(write(logs, {"metrics.csv": DELIMITED[change]}))
    assert points(snapshot) == CLEAN
    assert not [notice for notice in snapshot.notices if notice.level == "dropped"]


@pytest.mark.parametrize(
    "change", ["crlf", "bom", "empty lines", "trailing spaces", "upper-case exponent"]
)
def test_a_yaml_config(logs, change):
    config = ANY_TEXT[change]("lr: 1e-05\nname: '007'\nmodel:\n  depth: 2\n  bias: yes\n")
    hparams = read(write(logs, {"metrics.csv": CSV, "config.yaml": config})).runs["."].hparams
    assert hparams == {"lr": 1e-5, "name": "007", "model.depth": 2, "model.bias": True}


@pytest.mark.parametrize(
    "date",
    [
        "1711360800",
        "1711360800000",
        "2024-03-25T10:00:00Z",
        "2024-03-25 11:00:00+01:00",
        "25/03/2024 10:00 +0000",
        "03/25/2024 10:00:00 AM UTC",
        "25.03.2024 10:00 UTC",
        "25 Mar 2024 10:00 UTC",
    ],
)
def test_date_spellings(logs, date):
    series = read(write(logs, {"log.csv": f"step,timestamp,x\n1,{date},2\n"})).runs["."].series
    assert {tag: each.point(0) for tag, each in series.items()} == {"x": (1, 1711360800, 2)}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("log.csv", "step,date,x\n1,01/02/2024,2\n", "date_format"),
        ("log.csv", 'step,x\n1,"1,234"\n2,"2,345"\n', "decimal"),
        ("log.csv", "step,x\n1,0,5\n2,0,25\n", "delimiter"),
        ("log.csv", CSV.encode("utf-16-le"), "encoding"),
        ("log.csv", "step,précision\n1,2\n".encode("cp1252"), "encoding"),
        ("log.jsonl", JSONL.encode("utf-16-le"), "encoding"),
        ("config.yaml", "lr: 0,001\n", "comma"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_ambiguous_names_its_cause(logs, name, content, cause):
    assert cause in said(read(write(logs, {name: content})))


def test_a_spreadsheets_day_numbers_get_a_notice(logs):
    write(logs, {"metrics.csv": "step,timestamp,loss\n1,45365.39,0.5\n2,45366.44,0.25\n"})
    assert "'timestamp' as numbers, which may be a spreadsheet's dates" in said(read(logs))
