"""`tb-multiformat guild`. Guild has no hook for readers, so this process patches its own copy."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import Any

import click

_INDEX_FILE = "index_v1.tb-multiformat.db"
"""Plain `guild` could not refresh what we put in its own index, and would show it for ever."""


class _PassThrough(click.Command):
    """A command that leaves every argument, `--help` too, to another program."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args
        return args


@click.command(cls=_PassThrough, context_settings={"allow_extra_args": True})
@click.pass_context
def guild(context: click.Context) -> None:
    """Run a Guild AI command that also sees the metrics in runs' logs."""
    if find_spec("guild") is None:
        raise click.UsageError("Guild AI is not in this environment: pip install guildai")
    try:
        names = ("main", "index", "tfevent")
        main, index, tfevent = (importlib.import_module(f"guild.{name}") for name in names)
    except ImportError as error:
        needs = "Guild 0.9 needs setuptools<81"
        raise click.UsageError(f"Guild AI cannot be imported: {error}; {needs}") from None
    _add_readers(tfevent)
    _use_own_index(index, tfevent)
    sys.argv = ["guild", *context.args]
    main.main()


def _add_readers(tfevent: Any) -> None:
    event_readers = tfevent.scalar_readers

    def scalar_readers(root_path: str) -> Iterator[Any]:
        from tb_multiformat.reports.guild_scalars import ScalarSource, with_logs

        return iter(with_logs(root_path, map(ScalarSource._make, event_readers(root_path))))

    tfevent.scalar_readers = scalar_readers


def _use_own_index(index: Any, tfevent: Any) -> None:
    def refresh(reader: Any, runs: Iterable[Any]) -> None:
        """As Guild's, which would keep the scalars of a log that has gone."""
        for run in runs:
            known = reader._db.execute("SELECT prefix FROM scalar_source WHERE run = ?", (run.id,))
            paths = (os.path.normpath(os.path.join(run.path, prefix)) for (prefix,) in known)
            sources = {path: (path, "gone", ()) for path in paths}
            sources |= {os.path.normpath(s[0]): s for s in tfevent.scalar_readers(run.path)}
            for source in sources.values():
                reader._maybe_refresh_run_scalars(run, *source)

    index.DB_NAME, index.ScalarReader.refresh = _INDEX_FILE, refresh
