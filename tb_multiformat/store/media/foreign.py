"""Tells what a run made from the data sets, sources and documents that lie in its folder.

Paths are relative to the run's folder.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from tb_multiformat.store.media.numbering import names_a_step
from tb_multiformat.tables.scores import names_a_score
from tb_multiformat.tables.vocabulary import SPLITS, words_of

_FOREIGN = re.compile(
    r"\..*|(.*[-_])?data_?sets?([-_].*)?|data|raw|inputs?|downloads?|jpegimages"
    r"|(train|val|valid|test|raw)[-_]?(data|set|20\d\d)"
    r"|docs?|assets|static|src|source(code)?|code|vendor|third[-_]?party|externals?|deps"
    r"|node_modules|site-packages"
)
_OUTPUT_WORDS = frozenset(
    "sample plot curve output result vis viz visualization pred prediction generated fake "
    "reconstruction recon render eval confusion".split()
)
_MOST_IN_A_CLASS = 20
_MOST_UNEXPLAINED = 1000


def is_foreign_name(name: str) -> bool:
    """Whether a folder's name says that it holds inputs, sources or documents."""
    return bool(_FOREIGN.fullmatch(name.lower()))


def is_data_set(folder: str, names: Collection[str], *, is_labelled: bool) -> bool:
    """Many pictures or recordings, with no word in their paths that a training loop would use."""
    if _OUTPUT_WORDS & words_of(folder) or names_a_step(f"{folder}/{min(names)}"):
        return False
    *above, name = folder.lower().split("/")
    if is_labelled or not SPLITS.isdisjoint(above):  # As in `train/cats/`.
        return True
    return len(names) > (_MOST_IN_A_CLASS if above or name in SPLITS else _MOST_UNEXPLAINED)


def is_output_of_project(path: str) -> bool:
    """For a run whose folder is also a project's: whether the path itself says that it made it."""
    first, _, rest = path.partition("/")
    if path.lower().endswith((".md", ".txt")):
        return "note" in words_of(path) and not rest
    is_plot = bool(_OUTPUT_WORDS & words_of(first)) or (not rest and names_a_score(first))
    return is_plot or names_a_step(path)
