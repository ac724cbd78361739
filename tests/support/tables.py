"""Reading one small table with a loss in it."""

from tests.support.logs import csv_text, points, read, write

LOSS = [2.31, 1.42, 0.97, 0.74, 0.62, 0.56, 0.53, 0.515]


def read_one(logs, content, name="log.csv", settings=""):
    text = content if isinstance(content, str) else csv_text(content)
    entry = f'[[files]]\nglob = "{name}"\n{settings}\n'
    return read(write(logs, {name: text, "tb-multiformat.toml": entry}))


def steps(snapshot, tag="loss", run="."):
    return [step for step, _ in points(snapshot)[run][tag]]
