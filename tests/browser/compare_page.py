"""The Compare page, as the tests of the tab and of the report read it."""

from playwright.sync_api import expect

MARKUP = "<b>a</b><img src=x onerror=parent.document.title='run'></script>"


class ComparePage:
    def __init__(self, page, frame=None):
        self.page, self.tab = page, frame or page
        self.rows, self.status = self.tab.locator("tbody tr"), self.tab.locator("#status")
        self.errors = []
        page.on("pageerror", self.errors.append)

    def settle(self):
        expect(self.tab.locator("main")).to_have_attribute("aria-busy", "false")
        assert self.errors == []
        return self

    def control(self, label):
        return self.tab.get_by_label(label, exact=True)

    def choose(self, label, value):
        self.control(label).select_option(value)
        self.settle()

    def press(self, target, key="Space"):
        (self.control(target) if isinstance(target, str) else target).press(key)
        self.settle()

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def traces(self, kind, panel=1):
        """What Plotly was given: `mean`, `band`, `seed` or `trouble`."""
        data = self.tab.locator("#figure").evaluate("figure => figure.data")
        axis = "x" if panel == 1 else f"x{panel}"
        return [each for each in data if (each.get("meta"), each["xaxis"]) == (kind, axis)]

    def curves(self, kind="mean", panel=1):
        """The x and the y of each line, by its name."""
        found = {}
        for trace in self.traces(kind, panel):
            for name, *point in zip(trace["text"], trace["x"], trace["y"], strict=True):
                if None not in point:
                    found.setdefault(name, []).append(point)
        return {name: tuple(map(list, zip(*each, strict=True))) for name, each in found.items()}

    def titles(self):
        return self.tab.locator(".panel-title").all_text_contents()

    def column(self, title):
        at = self.tab.locator("thead th").all_inner_texts().index(title)
        return self.rows.locator(f"> :nth-child({at + 1})").all_inner_texts()

    def download(self, name):
        with self.page.expect_download() as started:
            self.button(name).click()
        return started.value.path().read_text()
