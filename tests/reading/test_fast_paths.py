"""Each short cut gives what the general way gives."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tb_multiformat.formats import number_grid, yaml_reader
from tb_multiformat.formats.csv import header as csv_header
from tb_multiformat.model.options import ReadOptions

seeded = settings(derandomize=True, deadline=None, max_examples=200)
NUMBERS = st.floats() | st.integers(-(2**53), 2**53)
NAMES = st.lists(st.text("ab1e_/ ,{", min_size=1, max_size=4), min_size=1, max_size=4, unique=True)


def cells(column):
    return repr([column.cell(row) for row in range(len(column.numbers))])


@seeded
@given(st.data(), NAMES, st.sampled_from([(",", ":"), (", ", ": ")]), st.sampled_from(["", "\r"]))
def test_like_json_lines(data, names, separators, carriage_return):
    rows = data.draw(st.lists(st.fixed_dictionaries(dict.fromkeys(names, NUMBERS)), min_size=1))
    rows = [{name: row[name] for name in names} for row in rows]
    text = "".join(json.dumps(row, separators=separators) + carriage_return + "\n" for row in rows)
    found = number_grid.json_columns(text.encode())
    assert {name: cells(column) for name, column in found.items()} == {
        name: repr([float(row[name]) for row in rows]) for name in names
    }


@pytest.mark.parametrize(
    "second",
    [
        '{"f2": 3, "f1": 4}',
        '{"f1": 3, "f3": 4}',
        '{"f1": 3}\n{"f2": 4}',
        '{"f1": null, "f2": 4}',
        '{"f1": "3", "f2": 4}',
        '{"f1": [3], "f2": 4}',
        '{"f1": 3, "f2": 4',
        '{"f1":3,"f2":4}',
        '{"f1": , "f2": 4}',
        "::",
    ],
)
def test_unlike_json_lines_are_left_to_the_general_way(second):
    assert number_grid.json_columns(f'{{"f1": 1, "f2": 2}}\n{second}\n'.encode()) is None


@seeded
@given(st.lists(st.tuples(*[st.none() | st.floats(-1e300, 1e300)] * 3), min_size=1))
def test_delimited_numbers(rows):
    text = "".join(";".join("" if c is None else repr(c) for c in row) + "\r\n" for row in rows)
    found = number_grid.delimited_columns(text.encode(), b";", 3)
    assert [*map(cells, found)] == [repr([*column]) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize("block", [b"1,2,3\n4\n", b"1,2\n3,-\n", b"1,2\n3,4", b"1,2024-01-05\n"])
def test_other_delimited_text_is_left_to_the_general_way(block):
    assert number_grid.delimited_columns(block, b",", 2) is None


WORDS = st.sampled_from("no null 1e-3 010 0x1F 1_0 1.50 -0.5 2024-01-05 a/b.c True".split())


@seeded
@given(st.lists(st.tuples(WORDS, WORDS), min_size=1), st.sampled_from(["", "\n", "\n  more\n"]))
def test_flat_yaml(pairs, ending):
    text = "\n".join(f"{key}: {value}" for key, value in pairs) + ending
    assert repr(yaml_reader.load(text)) == repr(yaml_reader.parse(text))


@pytest.mark.parametrize("header", ["step,loss", "a,b", "epoch,0", "step,"])
@pytest.mark.parametrize("rows", ["1,0.5\n", "1,\r\n2,3\r\n", "1,2\nstep,loss\n1,2\n"])
def test_the_usual_header(header, rows):
    def outcome(find):
        try:
            return find(f"{header}\n{rows}".encode(), ReadOptions())
        except Exception as error:  # noqa: BLE001 - the refusals must agree too
            return repr(error)

    assert outcome(csv_header.find_dialect) == outcome(csv_header._search_dialect)
