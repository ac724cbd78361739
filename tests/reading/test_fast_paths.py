"""Each short cut gives what the general way gives."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tb_multiformat.formats import number_grid, yaml_reader
from tb_multiformat.formats.csv.format import Delimited
from tb_multiformat.formats.csv.header import CsvDialect
from tb_multiformat.formats.json.lines import JsonLines
from tb_multiformat.model.options import ReadOptions

seeded = settings(derandomize=True, deadline=None, max_examples=200)
NUMBERS = st.floats() | st.integers(-(2**53), 2**53)
NAMES = st.lists(st.text("ab1e_/ ,{", min_size=1, max_size=4), min_size=1, max_size=4, unique=True)


def cells(column):
    return repr([column.cell(row) for row in range(column.length)])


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
@given(st.lists(st.tuples(WORDS, WORDS), min_size=1), st.sampled_from(["", "\n\n", "\n  a\n"]))
def test_flat_yaml(pairs, ending):
    text = "\n".join(f"{key}: {value}" for key, value in pairs) + ending
    assert repr(yaml_reader.load(text)) == repr(yaml_reader.parse(text))


@seeded
@given(
    st.lists(WORDS | st.sampled_from(["lr=", " ", ", ", " - ", "="]), max_size=5),
    st.sampled_from(["\n", "\n...\n", "\n  more\n"]),
)
def test_yaml_of_one_label(parts, ending):
    text = ("".join(["lr=", *parts]) if parts else "''") + ending
    if parts or "more" not in ending:
        assert repr(yaml_reader.load(text)) == repr(yaml_reader.parse(text))


def assert_same_as_the_careful_parser(form, block, dialect):
    """Whatever a fast parser accepts, the careful one reads alike, line numbers included."""

    def rows(table):
        filled = table.without_empty_columns().columns
        found = [
            (table.line_of(row), {name: repr(each.cell(row)) for name, each in filled.items()})
            for row in range(table.rows)
        ]
        return [row for row in found if set(row[1].values()) - {"None"}], list(table.notices)

    careful = form.decode_carefully(block, dialect, 1)[0]
    assert rows(form.decode(block, dialect, 1)[0]) == rows(careful)


USUAL = ["1", "0.5", "-2e-3"] * 8
ODD_CELLS = """| | 1|1 |+1|.5|1.|nan|-Infinity|nan(ind)|0x1|1e|1_0|NA|-|a|b|#| #|"1"|"a,b"|"|a"|é"""
CELLS = st.sampled_from([*USUAL, *ODD_CELLS.split("|"), "\ufeff1", "\t1"])
ENDS = st.sampled_from(["\n"] * 6 + ["\r\n", "\r\r\n", "\n\n", "\r", " \n"])


@settings(seeded, max_examples=1500)
@given(
    st.lists(st.tuples(st.lists(CELLS, min_size=1, max_size=3), ENDS), min_size=1, max_size=3),
    st.sampled_from([",", " ", "\t", ";"]),
    st.sampled_from([".", ","]),
    st.sampled_from([[], [0], [0, 1]]),
    st.sampled_from([1, 5]),
)
def test_any_delimited_block(lines, delimiter, decimal, text_columns, copies):
    text = "".join(delimiter.join(row) + end for row, end in lines) * copies
    dialect = CsvDialect(delimiter, "." if delimiter == "," else decimal, ["a", "b"], text_columns)
    assert_same_as_the_careful_parser(Delimited(), text.encode(), dialect)


@pytest.mark.parametrize("cell", [*ODD_CELLS.split("|"), "inf", "NAN", "infinity", "1e999", "-nan"])
def test_an_odd_cell_far_down_a_block(cell):
    """The grid looks at the first kilobyte only, and leaves the rest to Arrow's number parser."""
    block = ("1,0.5\n" * 400 + f"2,{cell}\n3,0.25\n").encode()
    assert_same_as_the_careful_parser(Delimited(), block, CsvDialect(",", ".", ["a", "b"], []))


ODD_NUMBERS = "nan|NaN|-inf|-Infinity|+1|01|.5|1.|nan(ind)|1e999|0x1|9007199254740993|-0| 1|1,|"
ODD_VALUES = """null|true|"1"|"NaN"|"a"|[1, NaN]|[]|{"c": 1}|{}|1, "a": 2|1}{|1\n"""
VALUES = st.sampled_from([*USUAL, *ODD_NUMBERS.split("|"), *ODD_VALUES.split("|")])


@settings(seeded, max_examples=1500)
@given(st.lists(st.tuples(VALUES, VALUES, ENDS), min_size=1, max_size=3))
def test_any_block_of_json_lines(lines):
    block = "".join(f'{{"a": {a}, "b": {b}}}{end}' for a, b, end in lines).encode()
    form = JsonLines()
    assert_same_as_the_careful_parser(form, block, form.sniff(block, ReadOptions())[0])
