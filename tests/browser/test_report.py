"""`tb-multiformat report`: the Compare page as one file."""

import csv
import json

import pytest
from playwright.sync_api import expect

from tests.browser.compare_page import MARKUP, ComparePage
from tests.support.logs import command, write
from tests.support.study import write_study


def test_a_report_opens_offline_and_can_be_explored(page, logs, tmp_path):
    logged = write_study(logs)
    config = {"lr": 1, "model": MARKUP, "data": "/home/someone/sets/c4"}
    write(logs, {"odd/log.csv": "epoch,loss\n0,2\n1,1\n", "odd/config.json": json.dumps(config)})
    path = tmp_path / "study.html"
    assert command("report", logs, "-o", path).returncode == 0
    text = path.read_text()
    assert not [each for each in (str(tmp_path), "/home/someone", "/scratch") if each in text]

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    compare = ComparePage(page)
    page.goto(path.as_uri())
    assert compare.settle().titles() == ["val_acc", "val_loss", "loss"]
    rate = logged[logged.lr == 0.01]
    [label] = [name for name in compare.curves() if "0.01" in name]
    assert compare.curves()[label][1] == pytest.approx(rate.groupby("epoch").val_acc.mean())
    assert compare.column("model")[-1] == MARKUP
    assert compare.column("data")[-1] == "…/c4"
    expect(page.locator("img")).to_have_count(0)

    compare.press("val_acc")
    compare.choose("Colour", "model")
    expect(page.locator("#legend > span")).to_have_text([MARKUP, "gpt2"])
    compare.choose("Facet", "lr")
    compare.choose("Filter by", "lr")
    compare.press("0.01")
    compare.choose("Values", "best")
    compare.press(compare.button(label), "Enter")
    page.reload()
    assert compare.settle().titles() == ["val_loss · lr=0.01", "loss · lr=0.01"]
    assert len(compare.curves("seed")) == 4
    best = rate.groupby("seed").val_loss.min()
    assert compare.column("val_loss") == [f"{best.mean():.4g} ± {best.std():.2g}"]
    [saved] = csv.DictReader(compare.download("Download table").splitlines())
    assert (saved["group"], float(saved["val_loss.best.mean"])) == (
        label,
        pytest.approx(best.mean()),
    )
    assert "lr=0.01" in compare.download("Download figure")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(48, 48, 48)")
    assert {url for url in requests if not url.startswith(("data:", "blob:"))} == {path.as_uri()}
