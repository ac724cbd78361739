"""Excel workbooks."""

import datetime
import zipfile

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
