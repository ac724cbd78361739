"""What several commands share."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from tb_multiformat.files.disks import is_url
from tb_multiformat.model.run import escape_controls
from tb_multiformat.scan.options import SETTINGS_VARIABLE
from tb_multiformat.store.masking import for_terminal


def _not_empty(_context: click.Context, _parameter: click.Parameter, value: str) -> str:
    if not value:
        raise click.BadParameter("it is empty")
    return value


logdir_argument = click.argument("logdir", callback=_not_empty)
config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False),
    envvar=SETTINGS_VARIABLE,
    help="Settings to use in place of the logdir's tb-multiformat.toml.",
)


def complain(message: str) -> None:
    click.echo(f"tb-multiformat: {escape_controls(for_terminal(message))}", err=True)


def local_path(location: str) -> Path | None:
    location = location.removeprefix("file://")
    return None if is_url(location) else Path(location).expanduser().resolve()


@contextlib.contextmanager
def progress(doing: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and nothing in a pipe or a log."""
    if not sys.stderr.isatty():
        yield lambda _done, _total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(doing, total=None)
        # The last part stands for what follows the count, such as event files.
        yield lambda done, total: bar.update(task, completed=done, total=total + 1)
