"""What tools/fuzz.py has found, each in its smallest form."""

import pytest

from tests.support.logs import read, said, write


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "metrics.json",
            '{"columns": ["step", "loss"], "index": [0, 1, 2], "data": [[1, 0.5]]}',
            "has columns of different lengths",
        ),
    ],
)
def test_a_refusal_names_its_cause(logs, name, content, cause):
    assert cause in said(read(write(logs, {name: content})))
