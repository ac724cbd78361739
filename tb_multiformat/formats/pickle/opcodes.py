"""Follows a pickle's opcodes, and writes down each call where `pickle` would make it.

`pickle.Unpickler` is not used even with its globals replaced: a few bytes can make it allocate
gigabytes or hash for ever, and it gives nothing for the head of a file.
"""

from __future__ import annotations

import io
import pickletools
from dataclasses import dataclass, field
from typing import Any

from tb_multiformat.model import limits
from tb_multiformat.model.notice import NotALogError, UnreadableError

_LITERAL_TYPES = ("int", "int_or_bool", "float", "str", "bytes", "bytes_or_str", "bytearray")
_LITERALS = frozenset(
    op.name
    for op in pickletools.opcodes
    if op.arg and op.stack_after and op.stack_after[0].name in _LITERAL_TYPES
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_SHORT_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_LONGEST_NAME = 200


@dataclass(eq=False, repr=False, slots=True)
class Call:
    """An object as its pickle describes it. A class that is only named has no `arguments`."""

    name: str
    arguments: Any = None
    state: Any = None
    items: list[Any] = field(default_factory=list)
    """What was appended to it."""
    entries: list[Any] = field(default_factory=list)
    """Its keys and values by turns, so that no key is ever hashed."""


class Machine:
    """The pickle stack machine. Tuples and sets are lists, and a dictionary is a `Call`."""

    def __init__(self) -> None:
        self._stack: list[Any] = []
        self._below_marks: list[list[Any]] = []
        self._memo: dict[int, Any] = {}
        self._finished: list[Any] = []
        self._opcodes = 0
        self.references: list[Call] = []
        """Its persistent ids, which name data outside the pickle."""
        self.end = 0
        """Where the last whole pickle ended."""

    def run(self, data: bytes, count: int | None = None) -> list[Any]:
        """Usually one value; appending with `pickle.dump` leaves several. Stops after `count`."""
        try:
            self._follow(data, count)
        except (ValueError, LookupError, OverflowError) as error:
            cause = f"is not a valid pickle, or is half written: {str(error)[:100]}"
            raise UnreadableError(cause) from None
        return self._finished

    def run_head(self, head: bytes) -> list[Any]:
        """The values, whole or not, that the start of a pickle has built."""
        try:
            self._follow(head)
        except (ValueError, LookupError, OverflowError):
            stacks = [*self._below_marks, self._stack]
            return self._finished + [value for stack in stacks for value in stack]
        return self._finished

    def _follow(self, data: bytes, count: int | None = None) -> None:
        stream, most = io.BytesIO(data), limits.PICKLE_OPCODES.most
        while stream.tell() < len(data) and len(self._finished) != count:
            for opcode, argument, _ in pickletools.genops(stream):
                self._opcodes += 1
                if self._opcodes > most:
                    raise limits.PICKLE_OPCODES.error()
                if opcode.name in _LITERALS:
                    self._stack.append(argument)
                else:
                    self._apply(opcode.name, argument)
            self.end = stream.tell()

    def _apply(self, opcode: str, argument: Any) -> None:
        stack = self._stack
        match opcode:
            case "MEMOIZE":
                self._memo[len(self._memo)] = stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                stack.append(self._memo[argument])
            case "PUT" | "BINPUT" | "LONG_BINPUT":
                if not 0 <= argument < 1 << 32:  # Larger numbers could all share one hash.
                    raise ValueError("its memo is out of range")
                self._memo[argument] = stack[-1]
            case "MARK":
                self._below_marks.append(stack)
                limits.NESTING.enforce(len(self._below_marks))
                self._stack = []
            case "POP" if stack:
                stack.pop()
            case "POP" | "POP_MARK":
                self._since_mark()
            case "DUP":
                stack.append(stack[-1])
            case "STOP":
                self._finished.append(stack.pop())
                self._memo = {}
            case "PROTO" | "FRAME" | "READONLY_BUFFER":
                pass
            case _:
                if not self._fill(opcode):
                    value = self._make(opcode, argument)
                    self._stack.append(value)

    def _fill(self, opcode: str) -> bool:
        """Whether the opcode is one that adds to an object, which it then does."""
        if opcode in ("APPEND", "APPENDS", "ADDITEMS"):
            added = self._pop(1) if opcode == "APPEND" else self._since_mark()
            target = self._stack[-1]
            (target if isinstance(target, list) else _call(target).items).extend(added)
        elif opcode in ("SETITEM", "SETITEMS"):
            added = self._pop(2) if opcode == "SETITEM" else self._since_mark()
            _call(self._stack[-1]).entries.extend(added)
        elif opcode == "BUILD":
            state = self._stack.pop()
            _call(self._stack[-1]).state = state
        else:
            return False
        return True

    def _make(self, opcode: str, argument: Any) -> Any:
        value: Any
        match opcode:
            case _ if opcode in _SHORT_TUPLES:
                value = self._pop(_SHORT_TUPLES[opcode])
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                named, arguments, *_ = self._pop(3 if opcode == "NEWOBJ_EX" else 2)
                value = Call(_call(named).name, arguments)
            case "EMPTY_LIST" | "EMPTY_SET":
                value = []
            case "LIST" | "TUPLE" | "FROZENSET":
                value = self._since_mark()
            case "EMPTY_DICT" | "DICT":
                value = Call("dict", [], entries=self._since_mark() if opcode == "DICT" else [])
            case "GLOBAL" | "STACK_GLOBAL":
                parts = argument.split(" ") if opcode == "GLOBAL" else self._pop(2)
                if not all(isinstance(part, str) for part in parts):
                    raise ValueError("a class has no name")
                value = Call(".".join(part[:_LONGEST_NAME] for part in parts))
                if value.name.startswith("joblib."):  # Raw bytes follow, which are no opcodes.
                    raise NotALogError("it holds arrays in joblib's own format", remedy="")
            case "BINPERSID":
                self.references.append(
                    value := Call("reference to data outside it", self._stack.pop())
                )
            case _ if opcode in _CONSTANTS:
                value = _CONSTANTS[opcode]
            case _:
                raise NotALogError("its pickle refers to data or classes outside it", remedy="")
        return value

    def _pop(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _since_mark(self) -> list[Any]:
        marked, self._stack = self._stack, self._below_marks.pop()
        return marked


def _call(value: Any) -> Call:
    if not isinstance(value, Call):
        raise ValueError("an opcode is applied to the wrong kind of value")
    return value
