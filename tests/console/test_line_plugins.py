"""A plugin's line format, as docs/plugins.md shows it, is followed by what was appended."""

import re

from tb_multiformat import plugins
from tb_multiformat.reading.registry import installed
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import Store
from tb_multiformat.testing import FormatConformance
from tests.support.logs import ROOT, append, points, write

GUIDE = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
NAMES = dict(vars(plugins))
exec(re.search(r"```python\n(class Ltsv.*?)```", GUIDE, re.DOTALL)[1], NAMES)
Ltsv = NAMES["Ltsv"]


class TestLtsv(FormatConformance):
    format = Ltsv()

    def write(self, path, columns):
        rows = (zip(columns, row, strict=True) for row in zip(*columns.values(), strict=True))
        path.write_text("".join("\t".join(f"{k}:{v}" for k, v in row) + "\n" for row in rows))


def test_only_what_was_appended_is_decoded(logs):
    blocks = []

    class Watched(Ltsv):
        def decode(self, block, dialect, line):
            blocks.append(block)
            return super().decode(block, dialect, line)

    write(logs, {"job.ltsv": "".join(f"step:{n}\tloss:0.5\n" for n in range(5000))})
    store = Store([(None, str(logs))], StoreOptions(), plugins=installed().with_plugin(Watched()))
    store.load()
    blocks.clear()
    append(logs / "job.ltsv", "step:5000\tloss:0.25\n")
    assert points(store.load())["job"]["loss"][-2:] == [(4999, 0.5), (5000, 0.25)]
    assert blocks == [b"step:5000\tloss:0.25\n"]
