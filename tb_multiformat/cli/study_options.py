"""What `compare` and `plot` share: the options that choose and group runs, and the reading."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

import click

from tb_multiformat.cli.common import local_path, progress
from tb_multiformat.scan.options import StoreOptions

if TYPE_CHECKING:
    from tb_multiformat.bridge.provider.whole_runs import WholeRuns
    from tb_multiformat.reports.queries import Selection
    from tb_multiformat.reports.study import Study

Command = TypeVar("Command", bound=Callable[..., Any])
Fields = TypeVar("Fields")


def keys_option(name: str, meaning: str) -> Callable[[Command], Command]:
    """An option that names hparams, and may be repeated."""
    return click.option(name, metavar="KEY", multiple=True, help=meaning)


def study_options(command: Command) -> Command:
    options = [
        click.option("--run", "runs", metavar="GLOB", multiple=True, help="Only these runs."),
        click.option("--tag", "tags", metavar="GLOB", multiple=True, help="Only these tags."),
        click.option(
            "--where",
            metavar="FILTER",
            multiple=True,
            help="Only the runs whose hparams pass, such as 'lr<0.1' or 'task=walker*,hopper'.",
        ),
        keys_option("--group-over", "Average the runs that differ only in this, such as seed."),
        keys_option("--group-by", "Average the runs that agree in this, whatever else differs."),
        click.option(
            "--spread",
            type=click.Choice(["std", "sem", "ci95"]),
            default="std",
            help="Standard deviation (the default), standard error, or half a 95% interval.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def filled(kind: type[Fields], options: dict[str, Any]) -> Fields:
    """A dataclass, with each field taken from the option of its name."""
    return kind(**{each.name: options[each.name] for each in fields(kind)})  # type: ignore[arg-type]


def selection_of(options: dict[str, Any]) -> Selection:
    from tb_multiformat.reports.conditions import Condition
    from tb_multiformat.reports.queries import Selection

    return filled(Selection, options | {"where": tuple(map(Condition.parse, options["where"]))})


def read_runs(logdir: str, config: str | None) -> WholeRuns:
    """A `logdir` that is no path or URL may be a spec, as in `a:runs/a,b:runs/b`."""
    from tb_multiformat.bridge.provider.whole_runs import read_whole_runs
    from tb_multiformat.bridge.startup.launch import entries_of

    path = local_path(logdir)
    is_spec = path is not None and not path.exists() and any(mark in logdir for mark in ":,")
    entries = entries_of(None, logdir) if is_spec else entries_of(logdir, None)
    with progress("Reading") as report:
        return read_whole_runs(entries, StoreOptions(settings_file=config), report)


def read_study(logdir: str, config: str | None) -> Study:
    from tb_multiformat.reports.study import Study

    whole = read_runs(logdir, config)
    return Study(whole.runs, whole.snapshot)


@contextlib.contextmanager
def one_line_errors() -> Iterator[None]:
    """Makes a wrong key, tag or filter a mistake in the command's use."""
    from tb_multiformat.reports.summary import UnclearNameError

    try:
        yield
    except UnclearNameError as error:
        raise click.UsageError(str(error)) from None
