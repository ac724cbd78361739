"""Event files are looked into only as far as it takes to explain a console log's tags."""

import pytest

from tb_multiformat.runs import records
from tests.support.events import point, write_launches
from tests.support.logs import points, read, write

STEPS = range(1, 2001)


@pytest.mark.parametrize("prints_rare_tag", [False, True])
def test_more_is_sampled_only_for_a_tag_that_a_glance_misses(logs, monkeypatch, prints_rare_tag):
    sizes, sample = [], records.sample_scalars
    monkeypatch.setattr(records, "sample_scalars", lambda b: sizes.append(len(b)) or sample(b))
    events = [point("loss", step, 9 / (step + 9)) for step in STEPS]
    events[1000:1000] = [point("val_acc", 1000 + n, n / 7) for n in range(4)]
    write_launches(logs / "a", events)
    lines = [f"step {step} loss {9 / (step + 9):.4f}\n" for step in STEPS]
    lines[1000:1000] = [
        f"step {1000 + n} val_acc {n / 7:.4f}\n" for n in range(4 * prints_rare_tag)
    ]
    assert points(read(write(logs, {"a/train.log": "".join(lines)}))) == {}
    assert (max(sizes) > 16 << 10) == prints_rare_tag
