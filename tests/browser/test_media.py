import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.logs import save, write
from tests.support.media import picture, tags_served
from tools.board import Board

STEPS = [1, 2, 10]


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    run = tmp_path_factory.mktemp("logs") / "a"
    weights = np.random.default_rng(0).normal(size=(3, 5000))
    save(run / "metrics.h5", {"epoch": STEPS, "loss": [3, 2, 1], "fc1": weights})
    # A picture's width tells which one the page has drawn.
    write(run, {f"samples/epoch_{n}.png": picture(n, size=(100 + n, 80)) for n in STEPS})
    write(run, {"plot.webp": picture(0, "webp", (77, 50)), "config.yaml": "note: <b>a|b</b>"})
    with Board(f"--logdir={run.parent}") as board:
        board.expect(lambda: tags_served(board, "histograms"), {"a": ["fc1"]})
        yield board


def test_the_step_slider_moves_through_numbered_pictures(page, board):
    page.goto(f"{board.url}/?tagFilter=png|webp#timeseries")
    card = page.locator("image-card").filter(has_text="epoch_*.png")
    card.scroll_into_view_if_needed()
    expect(card.locator("img")).to_have_js_property("naturalWidth", 110)
    for step in (2, 1):
        card.get_by_role("slider").press("ArrowLeft")
        expect(card).to_contain_text(f"Step {step}")
        expect(card.locator("img")).to_have_js_property("naturalWidth", 100 + step)
    webp = page.locator("image-card").filter(has_text="plot.webp")
    webp.scroll_into_view_if_needed()
    expect(webp.locator("img")).to_have_js_property("naturalWidth", 77)


def test_a_histogram_is_drawn_for_each_step(page, board):
    page.goto(f"{board.url}/#histograms")
    outlines = page.locator("vz-histogram-timeseries .histogram path.outline[d]")
    expect(outlines).to_have_count(len(STEPS))
    assert outlines.first.bounding_box()["height"] > 10


def test_hparams_are_a_table_of_plain_text(page, board):
    page.goto(f"{board.url}/#text")
    expect(page.locator("tf-text-loader td")).to_have_text(["note", "<b>a|b</b>"])
