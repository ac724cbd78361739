"""From the calls that a pickle describes to plain data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tb_multiformat.formats.pickle.arrays import array_of
from tb_multiformat.formats.pickle.opcodes import Call, Machine
from tb_multiformat.model import limits
from tb_multiformat.model.notice import NotALogError, Notice, UnreadableError
from tb_multiformat.model.tree import Array, LoadedArray

_NAMESPACES = ("argparse.Namespace", "types.SimpleNamespace")
_MAPPINGS = ("dict", "collections.OrderedDict", "collections.defaultdict")
_BYTES_A_VALUE = 64
"""Text and arrays count as a value for each so many bytes."""


class Unpickler:
    """Reads the pickles of one file, within one budget. Objects of other classes become None."""

    def __init__(self, outside: Callable[[Call], Array | None] = lambda _: None) -> None:
        """`outside` gives the array that a call stands for, if its cells lie outside the pickle."""
        self._outside = outside
        self._skipped: dict[str, None] = {}
        self._values = 0

    @property
    def notices(self) -> list[Notice]:
        cause = "skipped a pickled object that is no list, dictionary or array"
        return [Notice(cause, example=name, kind="pickled-object") for name in self._skipped]

    def load(self, data: bytes) -> Any:
        values = Machine().run(data)
        return self.root(values[0] if len(values) == 1 else values)

    def load_head(self, head: bytes) -> list[Any]:
        """Whatever names and values the first bytes of a pickle show."""
        values = Machine().run_head(head)
        if values and isinstance(values[0], Call) and values[0].state is None:
            _refuse_object(values[0])
        return [self._plain(value, 0, in_list=False, is_whole=False) for value in values]

    def root(self, value: Any) -> Any:
        """The plain data of a value that the machine has built."""
        plain = self._plain(value, 0, in_list=False, is_whole=True)
        if plain is None and isinstance(value, Call):
            _refuse_object(value)
        return plain

    def _spend(self, values: int) -> None:
        """A value that is referred to twice counts twice."""
        self._values += values
        limits.PICKLE_VALUES.enforce(self._values)

    def _plain(self, value: Any, depth: int, *, in_list: bool, is_whole: bool) -> Any:
        if isinstance(value, list):
            limits.NESTING.enforce(depth + 1)
            self._spend(len(value))
            return [
                item
                if type(item) is float
                else self._plain(item, depth + 1, in_list=True, is_whole=is_whole)
                for item in value
            ]
        if isinstance(value, Call):
            limits.NESTING.enforce(depth + 1)
            return self._object(value, depth, in_list=in_list, is_whole=is_whole)
        if isinstance(value, str):
            self._spend(len(value) // _BYTES_A_VALUE)
            return value
        is_huge = isinstance(value, int) and value.bit_length() > 1000
        return None if is_huge or isinstance(value, bytes | bytearray) else value

    def _object(self, call: Call, depth: int, *, in_list: bool, is_whole: bool) -> Any:
        def plain(value: Any) -> Any:
            return self._plain(value, depth + 1, in_list=in_list, is_whole=is_whole)

        if call.entries or call.name in _MAPPINGS:
            self._spend(len(call.entries))
            pairs = zip(call.entries[::2], call.entries[1::2], strict=False)
            return {_key(plain(key)): plain(value) for key, value in pairs}
        if call.items or call.name == "collections.deque":
            return plain(call.items)
        if call.name in _NAMESPACES:
            return plain(call.state)
        try:
            stored = self._outside(call)
            if stored and stored.shape and not in_list:
                return stored
            if stored and len(stored.shape) > 1 and max(stored.shape) > 1:
                return None  # A list of matrices is no curve.
            cells = stored.read() if stored else array_of(call)
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
            if is_whole:
                raise UnreadableError("is a pickle with a damaged array") from None
            return None
        if cells is None:
            self._skipped[call.name] = None
            return None
        self._spend(cells.nbytes // _BYTES_A_VALUE)
        if cells.ndim and not in_list and not cells.dtype.hasobject:
            return LoadedArray(cells)
        if not cells.size or (cells.ndim > 1 and not cells.dtype.hasobject and cells.size > 1):
            return None  # A list of matrices is no curve.
        is_one_value = cells.size == 1 and (in_list or not cells.ndim)
        return plain(cells.item() if is_one_value else cells.tolist())


def _key(key: Any) -> str:
    """A tuple, such as `("train", "loss")`, is a path."""
    return "/".join(map(_key, key)) if isinstance(key, list) else str(key)


def _refuse_object(call: Call) -> None:
    """Unless it may yet turn out to be a dictionary, a list or an array."""
    name = call.name
    if name.startswith("pandas."):
        raise NotALogError(f"it is a pickled {name}", "save it with to_csv or to_parquet")
    is_container = call.entries or call.items or name.lower().endswith(("dict", "deque"))
    if not (is_container or name in _NAMESPACES or name.startswith("numpy.")):
        raise NotALogError(f"it is a pickled {name}, whose code is never run", remedy="")
