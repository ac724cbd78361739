import pytest
from playwright.sync_api import expect

from tests.support.logs import eventually, write
from tests.support.study import write_study
from tools.board import Board


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    logs = write(tmp_path_factory.mktemp("study"), {"tb-multiformat.toml": 'group_over = ["seed"]'})
    write_study(logs)
    with Board(f"--logdir={logs}") as board:
        board.expect(lambda: len(board.tags()), 15)
        yield board


def test_a_band_is_drawn_for_each_group(page, board):
    page.goto(f"{board.url}/#custom_scalars")
    card = page.locator("tf-custom-scalar-margin-chart-card").filter(has_text="val_loss").first
    areas = card.locator("path.area[d]")

    def heights():
        return areas.evaluate_all("paths => paths.map(path => path.getBBox().height)")

    eventually(lambda: sum(height > 10 for height in heights()) == 3)
    expect(card.get_by_text("do not match")).to_have_count(0)


def test_the_run_table_shows_each_runs_seed(page, board):
    page.goto(f"{board.url}/?forceSVG=true#timeseries")
    page.locator("runs-data-table .add-button").click()
    page.get_by_role("button", name="train.seed").click()
    for seed in (2, 3):
        row = page.locator("runs-data-table tb-data-table-content-row", has_text=f"lr0.01_s{seed}")
        expect(row.locator("[class*='train.seed']")).to_have_text(str(seed))
