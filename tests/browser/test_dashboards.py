import pytest
from playwright.sync_api import expect

from tests.support.corpus import expected_runs, faults, stage
from tests.support.logs import eventually
from tools.board import Board

CASES = {"grid/": "tools/guild-grid", "statuses/": "tools/guild-statuses"}


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guild")
    spec = ",".join(f"{name[:-1]}:{stage(case, folder)}" for name, case in CASES.items())
    with Board(f"--logdir_spec={spec}") as board:
        board.expect(lambda: faults(board, CASES), [])
        yield board


def test_curves_are_drawn_and_the_run_table_has_hparams(page, board):
    page.goto(f"{board.url}/?forceSVG=true&tagFilter=^loss$#timeseries")
    runs = sum("loss" in tags for tags in board.tags().values())
    card = page.locator("scalar-card").first
    lines = card.locator("line-chart .series-view svg path[d]")
    eventually(lambda: lines.count() >= runs > 0)
    page.locator("runs-data-table .add-button").click()
    page.get_by_role("button", name="lr differs").click()
    lr = expected_runs(CASES["grid/"])[0]["hparams"]["lr"]
    expect(
        page.locator("runs-data-table tb-data-table-content-cell").filter(has_text=str(lr)).first
    ).to_be_attached()


def test_hparams_rows_are_filtered_by_status_and_sorted_by_a_csv_metric(page, board):
    page.goto(f"{board.url}/#hparams")
    rows = board.sessions()
    expect(page.locator("tf-hparams-query-pane")).to_contain_text(
        f"Number of matching session groups: {len(rows)}"
    )
    for status in ("Unknown", "Failure", "Running"):
        page.locator("paper-checkbox").filter(has_text=status).click()
    page.locator("paper-dropdown-menu[label='Sort by']").click()
    page.get_by_role("option", name="loss", exact=True).click()
    page.locator("paper-dropdown-menu[label='Direction']").click()
    page.get_by_role("option", name="Descending").click()

    good = [name for name, row in rows.items() if row["status"] == "success"]
    expected = sorted(sorted(good), key=lambda name: -rows[name]["metrics"].get("loss", -1e9))
    assert 1 < len(expected) < len(rows)
    cells = page.locator("tf-hparams-table-view vaadin-grid-cell-content")

    def shown():
        placed = [
            (cell.bounding_box(), cell.inner_text().strip())
            for cell in cells.filter(has_text=" train").all()
        ]
        return [
            text
            for _, text in sorted((box["y"], text) for box, text in placed if box and text in rows)
        ]

    eventually(lambda: shown() == expected)
    page.locator("tf-hparams-table-view paper-checkbox:visible").first.click()
    expect(page.locator("tf-hparams-session-group-details vz-line-chart2").first).to_be_visible()
    page.get_by_text("PARALLEL COORDINATES VIEW").click()
    complete = [name for name in good if len(rows[name]["metrics"]) == 3]  # It draws no others.
    lines = page.locator("tf-hparams-parallel-coords-plot .foreground path")
    expect(lines).to_have_count(len(complete))
