"""Formats and layouts, built-in or not, from their entry points."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import entry_points
from typing import Any

from tb_multiformat.formats.base import Format
from tb_multiformat.layouts.base import Layout
from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.notice import Notice

FORMATS = "tb_multiformat.formats"
LAYOUTS = "tb_multiformat.layouts"


@dataclass(frozen=True)
class Registry:
    """The formats and layouts that a store asks, and the notices of those that did not load."""

    formats: tuple[Format, ...]
    """Highest rank first, as are the layouts."""
    layouts: tuple[Layout, ...]
    notices: tuple[Notice, ...] = ()

    @cached_property
    def suffixes(self) -> frozenset[str]:
        return frozenset(suffix for each in self.formats for suffix in each.suffixes)

    @cached_property
    def text_suffixes(self) -> frozenset[str]:
        return frozenset(s for each in self.formats if each.is_text for s in each.suffixes)

    @cached_property
    def _by_suffix(self) -> dict[str, tuple[Format, ...]]:
        return {s: tuple(f for f in self.formats if s in f.suffixes) for s in self.suffixes}

    def candidates(self, path: str) -> tuple[Format, ...]:
        """The formats that list a file's suffix; failing that, those that go by its content."""
        listed = self._by_suffix.get(split_name(path.rpartition("/")[2])[1])
        return listed or tuple(form for form in self.formats if form.is_text or form.has_any_ending)

    def with_plugin(self, plugin: Format | Layout) -> Registry:
        formats = [each for each in self.formats if type(each) is not type(plugin)]
        layouts = [each for each in self.layouts if type(each) is not type(plugin)]
        if isinstance(plugin, Format):
            formats.append(plugin)
        else:
            layouts.append(plugin)
        return Registry(_ranked(formats), _ranked(layouts), self.notices)


def plugin_notice(name: str, error: Exception) -> Notice:
    """The cause names no file, so a plugin that fails everywhere gets one notice."""
    cause = f"failed with {type(error).__name__}"
    return Notice(
        cause,
        "update or uninstall it",
        path=f"plugin {name}",
        example=str(error),
        kind="plugin-failed",
        fields={"error": type(error).__name__},
    )


@cache
def installed() -> Registry:
    notices: list[Notice] = []
    found = entry_points()

    def load(group: str, base: type) -> Iterator[Any]:
        for entry in {each.value: each for each in found.select(group=group)}.values():
            try:
                plugin = entry.load()()
                if not (isinstance(plugin, base) and isinstance(plugin.rank, int) and plugin.name):  # type: ignore[attr-defined]
                    raise TypeError(f"{entry.value} is no {base.__name__}")
            except Exception as error:  # noqa: BLE001 - the other plugins go on
                notices.append(plugin_notice(entry.name, error))
            else:
                yield plugin

    formats, layouts = _ranked([*load(FORMATS, Format)]), _ranked([*load(LAYOUTS, Layout)])
    return Registry(formats, layouts, tuple(notices))


def _ranked(plugins: list[Any]) -> tuple[Any, ...]:
    return tuple(sorted(plugins, key=lambda plugin: (-plugin.rank, plugin.name)))
