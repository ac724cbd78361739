"""`tb-multiformat.toml`. A wrong setting gets a notice and is ignored; the others apply."""

from __future__ import annotations

import codecs
import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tb_multiformat.formats import documents
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.media import KINDS
from tb_multiformat.model.notice import Notice, nearest, notice_of
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam
from tb_multiformat.model.secrets import SecretNames
from tb_multiformat.scan.media.choice import MediaChoice
from tb_multiformat.scan.templates import NameTemplate, PathTemplate, TemplateError

Matcher = Callable[[str], bool]

_DIRECTIONS = ("min", "max", "off")
_LARGEST_SCALE = 1e15
_DELIMITERS = {"comma": ",", "tab": "\t", "semicolon": ";", "space": " ", "pipe": "|"}
_COMMON_ENCODINGS = ("utf-8", "utf-16", "latin-1", "cp1252", "shift_jis", "gbk")
_NOT_CHARACTER_SETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")


class Glob(NamedTuple):
    """One pattern of the settings, to tell whether anything matches it."""

    key: str
    pattern: str
    matches: Matcher


@dataclass(frozen=True)
class Settings:
    """Paths are relative to the logdir. Globs only match them, and so cannot lead out of it."""

    include: Matcher | None = None
    exclude: Matcher | None = None
    files: tuple[tuple[Matcher, Mapping[str, Any]], ...] = ()
    group_over: tuple[str, ...] = ()
    join_resumes: bool = False
    best: Mapping[str, str] = field(default_factory=dict)
    secrets: SecretNames = field(default_factory=SecretNames)
    hparam_files: tuple[tuple[Matcher, bool], ...] = ()
    """The `hparams` keys of the `[[files]]` entries, which say nothing of how a log is read."""
    media: MediaChoice = field(default_factory=MediaChoice)
    paths: tuple[PathTemplate, ...] = ()
    guesses_from_paths: bool = True
    """False once `paths` is set, be it to no template."""
    run_name: NameTemplate | None = None
    hide: Matcher | None = None
    run_hparams: tuple[tuple[Glob, Mapping[str, Hparam]], ...] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    globs: tuple[Glob, ...] = ()
    run_globs: tuple[Glob, ...] = ()
    """Those that match the names of runs, and not files."""
    notices: tuple[Notice, ...] = ()

    @property
    def edits_runs(self) -> bool:
        return bool(self.paths or self.run_name or self.run_globs or self.tags)

    def excludes(self, path: str) -> bool:
        return self.exclude is not None and self.exclude(path)

    def admits_log(self, path: str) -> bool:
        return not self.excludes(path) and (self.include is None or self.include(path))

    def options_for(self, path: str, options: ReadOptions) -> ReadOptions:
        for matches, changes in self.files:
            if matches(path):
                dropped = (*options.drop, *changes.get("drop", ()))
                options = replace(options, **{**changes, "drop": dropped})
        return options

    def declares_hparams(self, path: str) -> bool | None:
        """None leaves it to the file's name and content."""
        return next((it for matches, it in reversed(self.hparam_files) if matches(path)), None)

    def declares_log(self, path: str) -> bool:
        return bool(self.files and self.options_for(path, ReadOptions()).log)


class _WrongValueError(ValueError):
    """A setting's value is refused. The message is the remedy."""


def _wrong(key: str, fault: str, remedy: str) -> Notice:
    return Notice(f"{key} {fault}", remedy, kind="bad-setting", fields={"key": key})


def parse_settings(data: bytes, path: str) -> Settings:
    try:
        document = documents.parse(data, ".toml")
    except Exception as error:  # noqa: BLE001 - the logs are still served
        return Settings(notices=(notice_of(error, path),))
    notices: list[Notice] = []
    document = _with_appended(document, notices)
    top = _checked(document, _TOP_KEYS, "", notices)
    files, hparam_files = [], []
    for number, entry in enumerate(top.pop("files", ()), 1):
        changes = _checked(entry, _FILE_KEYS, f"files[{number}].", notices)
        if "replace_rewinds" in changes:
            changes["rewinds"] = "replace" if changes.pop("replace_rewinds") else "sort"
        if changes.get("pattern"):
            changes.setdefault("log", True)
        if "glob" in changes:
            if "hparams" in changes:
                hparam_files.append((changes["glob"], changes.pop("hparams")))
            files.append((changes.pop("glob"), changes))
        elif "glob" not in entry:
            notices.append(
                _wrong(f"files[{number}]", "has no glob", 'add one, such as glob = "*.csv"')
            )
    kinds: Any = _checked(
        top.get("media", {}), dict.fromkeys(KINDS, _switch_or_globs), "media.", notices
    )
    top["media"] = MediaChoice.of(kinds, top.get("exclude"))
    best = top.pop("best", {})
    best = _checked(best, dict.fromkeys(best, _one_of(_DIRECTIONS)), "best.", notices)
    secrets = SecretNames(top.pop("mask", ()), top.pop("unmask", ()))
    tags = top.pop("tags", {})
    tags = _checked(tags, dict.fromkeys(tags, _tag), "tags.", notices)
    run_hparams = tuple(_run_entries(top.pop("runs", ()), notices))
    hidden = _globs_in({"hide": document.get("hide")})
    return Settings(
        **top,
        guesses_from_paths="paths" not in top,
        run_hparams=run_hparams,
        tags=tags,
        run_globs=(*hidden, *(glob for glob, _ in run_hparams)),
        files=tuple(files),
        best=best,
        secrets=secrets,
        hparam_files=tuple(hparam_files),
        globs=tuple(_each_glob(document)),
        notices=tuple(notice.at(path) for notice in notices),
    )


def _run_entries(
    entries: Sequence[Mapping[str, Any]], notices: list[Notice]
) -> Iterator[tuple[Glob, Mapping[str, Hparam]]]:
    for number, entry in enumerate(entries, 1):
        own = _checked(entry, _RUN_KEYS, f"runs[{number}].", notices)
        for key, example in (("glob", '"baseline*"'), ("hparams", '{note = "first try"}')):
            if key not in entry:
                notices.append(_wrong(f"runs[{number}]", f"has no {key}", f"add {key} = {example}"))
        if own.keys() == _RUN_KEYS.keys():
            glob = Glob(f"runs[{number}].glob", ", ".join(_names(entry["glob"])), own["glob"])
            yield glob, flatten_hparams(own["hparams"])


def _with_appended(document: Mapping[str, Any], notices: list[Notice]) -> dict[str, Any]:
    """TOML has no way back to the top level, so `[[logdir]]` entries stand for it further down."""
    merged = dict(document)
    entries = merged.pop("logdir", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        notices.append(_wrong("logdir", "is no setting", "start each entry with [[logdir]]"))
        return merged
    for entry in entries:
        for key, value in entry.items():
            earlier = merged.get(key)
            if isinstance(earlier, dict) and isinstance(value, dict):
                merged[key] = earlier | value
            elif earlier and key in ("include", "exclude", "hide"):
                merged[key] = [*_as_list(earlier), *_as_list(value)]
            else:
                merged[key] = value
    return merged


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _each_glob(document: Mapping[str, Any]) -> Iterator[Glob]:
    written = {key: document.get(key) for key in ("include", "exclude")}
    for number, entry in enumerate(_as_list(document.get("files")), 1):
        written[f"files[{number}].glob"] = entry.get("glob") if isinstance(entry, dict) else None
    return _globs_in(written)


def _globs_in(written: Mapping[str, Any]) -> Iterator[Glob]:
    """Less the wrong ones, which have their notices, and the exceptions, which start with `!`."""
    for key, value in written.items():
        for pattern in _as_list(value):
            if isinstance(pattern, str) and not pattern.startswith("!"):
                with contextlib.suppress(_WrongValueError):
                    yield Glob(key, pattern, _glob(pattern))


def _checked(
    table: Mapping[str, Any],
    checks: Mapping[str, Callable[[Any], Any]],
    prefix: str,
    notices: list[Notice],
) -> dict[str, Any]:
    accepted = {}
    for key, value in table.items():
        if key in checks:
            try:
                accepted[key] = checks[key](value)
            except (_WrongValueError, TemplateError) as error:
                notices.append(_wrong(prefix + key, f"cannot be {value!r:.80}", str(error)))
        elif not prefix and key in _FILE_KEYS:
            notices.append(_wrong(key, "is no top-level setting", "put it under [[files]]"))
        else:
            remedy = f"did you mean {nearest(key, checks)}?"
            notices.append(_wrong(prefix + key, "is no setting", remedy))
    return accepted


def _typed(kind: type, example: str) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not isinstance(value, kind):
            raise _WrongValueError(f"write {example}")
        return value

    return check


def _one_of(valid: Collection[str]) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if not isinstance(value, str) or value not in valid:
            raise _WrongValueError(f'did you mean "{nearest(value, valid)}"?')
        return value

    return check


def _names(value: Any) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise _WrongValueError('write a list of quoted names, such as ["seed"]')
    return tuple(names)


def _patterns(value: Any) -> tuple[str, ...]:
    try:
        return _names(value)
    except _WrongValueError:
        raise _WrongValueError("write a regular expression in single quotes, or a list") from None


def _globs(value: Any) -> Matcher | None:
    from pathspec import GitIgnoreSpec

    patterns = [pattern.removeprefix("./") for pattern in _names(value)]
    if any(".." in pattern.split("/") for pattern in patterns):
        raise _WrongValueError("a glob stays inside the logdir, so it has no '..'")
    try:
        return GitIgnoreSpec.from_lines(patterns).match_file if patterns else None
    except Exception as error:
        raise _WrongValueError("write it as a .gitignore pattern") from error


def _glob(value: Any) -> Matcher:
    if (matcher := _globs(value)) is None:
        raise _WrongValueError('write a pattern, such as "*.csv"')
    return matcher


def _switch_or_globs(value: Any) -> bool | Matcher:
    if not isinstance(value, bool | str | list):
        raise _WrongValueError('write false, or globs such as ["samples/"]')
    return value if isinstance(value, bool) else _globs(value) or False


def _entries(key: str) -> Callable[[Any], list[Any]]:
    def check(value: Any) -> list[Any]:
        if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
            raise _WrongValueError(f"start each entry with [[{key}]]")
        return value

    return check


def _tag(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise _WrongValueError('write the old and the new name in quotes: "eval/loss" = "val_loss"')
    return value


def _scale(value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value < _LARGEST_SCALE:
        raise _WrongValueError("write a number above 0, such as 5000")
    return float(value)


def _delimiter(value: Any) -> str:
    if isinstance(value, str) and len(value) == 1 and value.isascii() and value not in '"\r\n\0':
        return value
    return _DELIMITERS[_one_of(_DELIMITERS)(value)]


def _encoding(value: Any) -> str:
    try:
        "".encode(value)  # Refuses codecs that are not for text, such as zlib.
        name = codecs.lookup(value).name
    except (LookupError, TypeError, ValueError):
        name = _NOT_CHARACTER_SETS[0]
    return _one_of(_COMMON_ENCODINGS)(value) if name in _NOT_CHARACTER_SETS else name


def _date_format(value: Any) -> str:
    if not isinstance(value, str) or "%" not in value:
        raise _WrongValueError('write a strptime format, such as "%d/%m/%Y %H:%M"')
    return value


_COLUMN = _typed(str, "a column's name in quotes")
_SWITCH = _typed(bool, "true or false, without quotes")
_TOP_KEYS: dict[str, Callable[[Any], Any]] = {
    "include": _globs,
    "exclude": _globs,
    "group_over": _names,
    "mask": _names,
    "unmask": _names,
    "join_resumes": _SWITCH,
    "best": _typed(dict, 'a [best] table, with lines such as "val/score" = "max"'),
    "media": _typed(dict, "a [media] table, with lines such as audio = false"),
    "paths": lambda value: tuple(map(PathTemplate.of, _names(value))),
    "run_name": lambda value: NameTemplate.of(_typed(str, '"{method}/{seed}"')(value)),
    "hide": _globs,
    "tags": _typed(dict, 'a [tags] table, with lines such as "eval/loss" = "val_loss"'),
    "files": _entries("files"),
    "runs": _entries("runs"),
}
_RUN_KEYS: dict[str, Callable[[Any], Any]] = {
    "glob": _glob,
    "hparams": _typed(dict, 'a table, such as {note = "first try"}'),
}
LOGDIR_KEYS = frozenset(_TOP_KEYS)
_FILE_KEYS: dict[str, Callable[[Any], Any]] = {
    "glob": _glob,
    "log": _SWITCH,
    "hparams": _SWITCH,
    "step": _COLUMN,
    "step_scale": _scale,
    "time": _COLUMN,
    "labels": _names,
    "drop": _names,
    "columns": _names,
    "delimiter": _delimiter,
    "decimal": _one_of((".", ",")),
    "encoding": _encoding,
    "date_format": _date_format,
    "replace_rewinds": _SWITCH,
    "pattern": _patterns,
}
