"""Excel workbooks."""

import datetime
import zipfile

import pandas as pd
from openpyxl import Workbook

from tests.support.logs import points, read, said, write

ROWS = [["epoch", "loss"], [1, 0.5], [2, 0.25], [3, 0.125]]
LOSS = {"loss": [(1, 0.5), (2, 0.25), (3, 0.125)]}


def save(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path.parent


def test_a_title_a_margin_and_other_sheets_change_nothing(logs):
    rows = [[], [None, "Results of run 3"], [], *([None, *row] for row in ROWS)]
    found = read(save(logs / "a.xlsx", notes=[["Ask about the seed"]], log=rows, empty=[]))
    assert points(found) == {"a": LOSS}
    assert "sheet 'notes': not a log" in said(found)


def test_each_sheet_with_a_log_is_a_run(logs):
    assert points(read(save(logs / "a.xlsx", adam=ROWS, sgd=ROWS))) == {
        "a/adam": LOSS,
        "a/sgd": LOSS,
    }


def test_dates_are_wall_times_at_midnight_too(logs):
    start = datetime.datetime(2024, 3, 1, 23)  # noqa: DTZ001 - a workbook knows no zone
    times = [start + datetime.timedelta(hours=n) for n in range(3)]
    rows = [[*row, time] for row, time in zip(ROWS, ["timestamp", *times], strict=True)]
    series = read(save(logs / "a.xlsx", log=rows)).runs["a"].series["loss"]
    assert series.times.tolist() == [time.timestamp() for time in times]


def test_a_formula_gives_its_stored_value(logs, tmp_path):
    save(tmp_path / "a.xlsx", log=ROWS)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(logs / "a.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<v>0.25</v>", b"<f>B2/2</f><v>0.25</v>"))
    assert points(read(logs)) == {"a": LOSS}


def test_a_data_set_is_no_run_and_a_lock_file_gets_no_notice(logs):
    save(logs / "people.xlsx", all=[["id", "height"], *([n, 150 + n % 7] for n in range(30))])
    save(logs / "texts.xlsx", all=[["text"], ["Well, 3, or 4"], ["No"]])
    found = read(write(logs, {"~$people.xlsx": b"\x05owner"}))
    assert (found.runs, [notice.level for notice in found.notices]) == ({}, ["skipped"] * 2)


def test_bad_workbooks_cost_only_themselves(logs):
    save(logs / "a.xlsx", log=ROWS)
    write(logs, {"cut.xlsx": (logs / "a.xlsx").read_bytes()[:900]})
    with zipfile.ZipFile(logs / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(129 << 20))
    found = read(logs)
    assert points(found) == {"a": LOSS}
    assert "cut.xlsx: is not a valid workbook" in said(found)
    assert "bomb.xlsx: is past the limit" in said(found)


def test_errors_and_formulas_without_a_value_give_no_point_and_a_notice(logs):
    rows = [*ROWS, [4, "#DIV/0!"], [5, "#N/A"], [6, "=B2/2"]]
    found = read(save(logs / "a.xlsx", log=rows))
    assert points(found) == {"a": LOSS}
    assert "holds an error (2 times, as in '#DIV/0!')" in said(found)
    assert "a formula that has no stored value" in said(found)


def test_an_error_that_libreoffice_stores_as_zero_is_no_point(logs):
    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value or 0}'
        error = ' calcext:value-type="error"' * (value is None)
        text = f"<text:p>{value or '#DIV/0!'}</text:p>"
        return f'<table:table-cell office:value-type="{kind}"{error}>{text}</table:table-cell>'

    rows = ("".join(map(cell, row)) for row in [*ROWS, [4, None]])
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(logs / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="log">{table}</table:table>')
    found = read(logs)
    assert points(found) == {"a": LOSS}
    assert "holds an error" in said(found)


def test_merged_cells_name_the_columns_below_and_the_rows_beside_them(logs):
    names = pd.MultiIndex.from_product([["train", "val"], ["loss", "mae"]])
    wide = pd.DataFrame([[loss] * 4 for _, loss in ROWS[1:]], [1, 2, 3], names)
    wide.to_excel(logs / "wide.xlsx", startrow=2, startcol=1)
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0]).set_index("epoch")
    pd.concat({"adam": frame, "sgd": frame}, names=["optimizer"]).to_excel(logs / "long.xlsx")
    assert points(read(logs)) == {
        "wide": {"/".join(name): LOSS["loss"] for name in names},
        "long/optimizer=adam": LOSS,
        "long/optimizer=sgd": LOSS,
    }


def test_reports_are_no_runs_but_a_sweep_of_settings_is(logs):
    answers = ([task, who, task % 2] for task in range(1, 6) for who in ("ann", "bob"))
    reports = {
        "results": [["Model", "Accuracy"], ["svm", 0.81], ["knn", 0.74]],
        "stats": [["width", "depth"], [0.31, 0.4], [0.12, 0.9], [0.55, 0.2]],
        "recipe": [["Step", "Action", "Minutes"], [1, "Mix", 5], [2, "Bake", 40], [3, "Cool", 9]],
        "scored": [["task_id", "person", "accuracy"], *answers],
        "tuning": [["lr", "bs", "acc"], [0.1, 8, 0.81], [0.001, 32, 0.74], [0.01, 8, 0.92]],
    }
    for name, rows in reports.items():
        save(logs / f"{name}.xlsx", all=rows)
    assert sorted(read(logs).runs) == ["tuning/lr=0.001", "tuning/lr=0.01", "tuning/lr=0.1"]


def test_tables_side_by_side_keep_their_own_steps(logs):
    other = [["step", "loss"], [10, 0.75], [20, 0.5], []]
    rows = [[*left, None, *right] for left, right in zip(ROWS, other, strict=True)]
    assert points(read(save(logs / "a.xlsx", log=rows))) == {
        "a/log/table=1": LOSS,
        "a/log/table=2": {"loss": [(10, 0.75), (20, 0.5)]},
    }


def test_an_average_below_the_table_does_not_replace_the_last_point(logs):
    found = read(save(logs / "a.xlsx", log=[*ROWS, [], [None, 0.29]]))
    assert points(found) == {"a": LOSS}
    assert "for a summary" in said(found)
