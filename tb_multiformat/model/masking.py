"""Replaces secrets with `***`: those that `secrets` finds in a text, and those known elsewhere."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote

from tb_multiformat.model import secrets
from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.run import Hparam, ancestors, join
from tb_multiformat.model.secrets import BUILT_IN, MASK, SecretNames, Span

T = TypeVar("T")

_KEY_LENGTH = secrets.SHORTEST_DISTINCTIVE
_FRAGMENT_LENGTH = 10
_LONG_WORD = re.compile(r"[\w+/-]{20,}")
_MOST_REMEMBERED = 200_000


class Known(NamedTuple):
    """A secret's value, to be masked wherever it recurs."""

    value: str
    after: str = ""
    """What must stand before it, for a value too common to be masked by itself."""


def known_in_hparams(hparams: Mapping[str, Hparam], names: SecretNames) -> Iterator[Known]:
    for name, value in hparams.items():
        is_secret = secrets.is_secret(name, value, names)
        if is_secret and secrets.is_distinctive(text := hparam_text(value), name):
            yield Known(text)
        if isinstance(value, str) and not names.unmasks(name):
            yield from known_in_text(value, names)


def known_in_text(text: str, names: SecretNames) -> Iterator[Known]:
    for start, end, name in secrets.find(text, names):
        if secrets.is_distinctive(text[start:end], name):
            yield Known(text[start:end])


def known_in_path(path: str, names: SecretNames) -> Iterator[Known]:
    for start, end, name in secrets.find(path, names, is_path=True):
        value, before = path[start:end], path[max(0, start - _KEY_LENGTH) : start]
        yield Known(value, "" if secrets.is_distinctive(value, name) else before)


class Masker:
    """Masks text by one logdir's `mask` and `unmask` settings, and by the known secrets."""

    def __init__(self, names: SecretNames = BUILT_IN, known: Iterable[Known] = ()) -> None:
        self.names = names
        self._indexes: list[dict[str, set[Known]]] = []
        self._masked_paths: dict[str, str] = {}
        self._masked_values: dict[str, str] = {}
        self._add(known)

    def _add(self, known: Iterable[Known]) -> None:
        """Indexes them by their first characters, so a search costs the same for any number."""
        index: dict[str, set[Known]] = {}
        for each in () if "*" in self.names.unmask else known:
            for value in _spellings(each.value):
                index.setdefault((each.after.lower() + value)[:_KEY_LENGTH], set()).add(
                    Known(value, each.after.lower())
                )
        self._indexes += [index] if index else []

    @classmethod
    def of_all(cls, maskers: Iterable[Masker]) -> Masker:
        """Masks all their secrets at once. In turn, a short one could break up a longer one."""
        joined = cls()
        joined._indexes = [index for each in maskers for index in each._indexes]
        return joined

    def knowing(self, more: Iterable[Known]) -> Masker:
        """A masker that knows these secrets too."""
        if not (added := set(more)):
            return self
        wider = Masker(self.names, added)
        wider._indexes += self._indexes
        return wider

    def text(self, text: str) -> str:
        """For an error, a note or a command. A secret that it names is masked throughout."""
        masker = self.knowing(known_in_text(text, self.names))
        return _masked(text, [*secrets.find(text, self.names), *masker._recurring(text)])

    def line(self, line: str) -> str:
        """For a quoted line, which may be cut short. Words that look like keys are masked too."""
        words = (Span(*word.span()) for word in _LONG_WORD.finditer(line) if self._is_key(word[0]))
        cut = self._recurring(line, may_be_cut=True)
        return self.text(_masked(line, [*secrets.find(line, self.names), *words, *cut]))

    def path(self, path: str) -> str:
        """For a path, a run's name or a tag. Every slash stays."""
        if (shown := self._masked_paths.get(path)) is None:
            spans = [*secrets.find(path, self.names, is_path=True), *self._recurring(path)]
            shown = _remember(self._masked_paths, path, _masked(path, spans, keeps_slashes=True))
        return shown

    def tags(self, tagged: Mapping[str, T]) -> dict[str, T]:
        """One run's series under their masked tags, which are numbered if they would be alike."""
        if not (secret := [tag for tag in tagged if self.path(tag) != tag]):
            return dict(tagged)
        names = MaskedNames(self, secret)
        return {names.shown(tag): each for tag, each in tagged.items()}

    def hparam(self, name: str, value: Hparam) -> tuple[str, Hparam]:
        if secrets.is_secret(name, value, self.names):
            value = MASK
        elif isinstance(value, str) and not self.names.unmasks(name):
            memory = self._masked_values
            value = memory.get(value) or _remember(memory, value, self.text(value))
        return self.path(name), value

    def hparams(self, hparams: Mapping[str, Hparam]) -> dict[str, Hparam]:
        """A config may build one value from another, as with Hydra's `${db.password}`."""
        masker = self.knowing(known_in_hparams(hparams, self.names))
        return dict(masker.hparam(name, value) for name, value in hparams.items())

    def known(self, data: Any) -> Any:
        """A text, or JSON-like data, with just the known secrets masked. It is safe to repeat."""
        if not self._indexes:
            return data
        if isinstance(data, str):
            return _masked(data, self._recurring(data))
        if isinstance(data, dict):
            return {self.known(key): self.known(value) for key, value in data.items()}
        return [*map(self.known, data)] if isinstance(data, list | tuple) else data

    def _is_key(self, word: str) -> bool:
        is_number = not word.strip("0123456789eE+-")
        return not is_number and secrets.is_secret("key", word, self.names)

    def _recurring(self, text: str, *, may_be_cut: bool = False) -> Iterator[Span]:
        """The places of known secrets, in either case."""
        text = _lowered(text) if self._indexes else ""
        for index in self._indexes:
            for at in range(len(text) - _KEY_LENGTH + 1):
                for value, after in index.get(text[at : at + _KEY_LENGTH], ()):
                    start, end = at + len(after), at + len(after) + len(value)
                    if text.startswith(after + value, at):
                        if _stands_alone(text, start, end, is_common=bool(after)):
                            yield Span(start, end)
                    elif may_be_cut and not after and value.startswith(text[at:].rstrip(". ")):
                        yield Span(start, len(text))


class MaskedNames:
    """Run names without their secrets. Folders that would then be alike are numbered."""

    def __init__(self, masker: Masker | None = None, names: Iterable[str] = ()) -> None:
        self.masker = masker or Masker()
        self._shown: dict[str, str] = {}
        self._real: dict[str, str] = {}
        self._counts: dict[str, int] = {}
        self._lock = threading.RLock()
        paths = {path for name in names for path in (name, *ancestors(name))}
        alike: dict[str, list[str]] = {}
        for path in sorted(paths):
            parent = path.rpartition("/")[0]
            alike.setdefault(join(parent, self._last_part(path)), []).append(path)
        self._ambiguous = {path for each in alike.values() if len(each) > 1 for path in each}
        for path in sorted(paths):
            self.shown(path)

    def shown(self, name: str) -> str:
        if self.masker.path(name) == name:
            return name
        with self._lock:
            if name not in self._shown:
                parent, slash, last = name.rpartition("/")
                shown = plain = self.shown(parent) + slash + self._last_part(name)
                if self._last_part(name) != last and (
                    name in self._ambiguous or plain in self._real
                ):
                    self._counts[plain] = self._counts.get(plain, plain in self._real) + 1
                    shown = f"{plain} ({self._counts[plain]})"
                self._shown[name], self._real[shown] = shown, name
            return self._shown[name]

    def real(self, shown: str) -> str:
        """The inverse, also for a name below a folder that has been shown."""
        for above in (shown, *ancestors(shown)) if self._real else ():
            if above in self._real:
                return self._real[above] + shown[len(above) :]
        return shown

    def _last_part(self, name: str) -> str:
        return self.masker.path(name).rpartition("/")[2]


def _spellings(value: str) -> set[str]:
    """As a URL, JSON or `repr` writes it. Any fragment of a random one gives it away."""
    forms = {value, quote(value, safe="", errors="replace"), unquote(value)}
    forms |= {json.dumps(value)[1:-1], repr(value)[1:-1]}
    if secrets.looks_random(value):
        starts = range(len(value) - _FRAGMENT_LENGTH + 1)
        forms.update(value[at : at + _FRAGMENT_LENGTH] for at in starts)
    return {*map(_lowered, forms)}


def _lowered(text: str) -> str:
    """In lower case, with each character in its place."""
    return text.replace("\u0130", "i").lower()


def _stands_alone(text: str, start: int, end: int, *, is_common: bool) -> bool:
    """A word or a number is not masked within a longer one."""
    value, before, after = text[start:end], text[max(start - 1, 0) : start], text[end : end + 1]
    if is_common:
        return not after.isalnum()
    if value.isdigit():
        return not (before.isdigit() or before == "." or after.isdigit())
    return len(value) >= _FRAGMENT_LENGTH or not (value.isalpha() and (before + after).isalpha())


def _masked(text: str, spans: Iterable[Span], *, keeps_slashes: bool = False) -> str:
    merged: list[list[int]] = []
    for start, end, _ in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    parts, done = [], 0
    for start, end in merged:
        slashes = text.count("/", start, end) if keeps_slashes else 0
        parts += [text[done:start], "/".join([MASK] * (slashes + 1))]
        done = end
    return "".join(parts) + text[done:]


def _remember(memory: dict[str, str], text: str, masked: str) -> str:
    if len(memory) >= _MOST_REMEMBERED:
        memory.clear()
    memory[text] = masked
    return masked
