"""`tb-multiformat cache`."""

from __future__ import annotations

import click

from tb_multiformat.cli.common import config_option, local_path, progress
from tb_multiformat.reading.cache import VARIABLE, Cache, cache_folder
from tb_multiformat.scan.options import DEFAULT_CAPACITY, StoreOptions
from tb_multiformat.store.filling import fill_from_cluster
from tb_multiformat.store.store import Store, check_reachable

_CONNECT_SECONDS = 10

cache_option = click.option(
    "--cache",
    "cache_choice",
    metavar="DIR|off",
    help=f"The cache folder. [default: ${VARIABLE}, else the user's]",
)


@click.command()
@click.option("--clear", is_flag=True, help="Remove every entry first.")
@click.option("--fill", "logdir", metavar="LOGDIR", help="Parse its logs ahead of time.")
@click.option("--dask", metavar="ADDRESS", help="Have this Dask scheduler's cluster parse them.")
@click.option(
    "--samples",
    type=click.IntRange(0),
    default=DEFAULT_CAPACITY,
    show_default=True,
    help="What TensorBoard will have as --samples_per_plugin scalars=N.",
)
@config_option
@cache_option
def cache(
    clear: bool,
    logdir: str | None,
    dask: str | None,
    samples: int,
    config: str | None,
    cache_choice: str | None,
) -> None:
    """Show the cache of parsed logs, clear it or fill it."""
    if logdir == "" or (dask is not None and logdir is None):
        raise click.UsageError("--fill needs a logdir" if dask is None else "--dask needs --fill")
    if (folder := cache_folder(cache_choice)) is None:
        if logdir:
            raise click.UsageError("the cache is off; name a folder with --cache")
        click.echo("The cache is off.")
        return
    if logdir and (path := local_path(logdir)) and folder.resolve().is_relative_to(path):
        raise click.UsageError("the cache folder lies in the logdir; name another with --cache")
    kept = Cache(folder)
    if clear:
        kept.clear()
    if logdir:
        _fill(logdir, StoreOptions(samples or None, folder, config, has_helpers=True), kept, dask)
    sizes = [facts.st_size for _, facts in kept.entries()]
    used, cap = sum(sizes) / 2**20, kept.cap_bytes >> 20
    click.echo(f"{folder}: {len(sizes):,} entries, {used:,.1f} MiB of at most {cap:,} MiB")


def _fill(logdir: str, options: StoreOptions, kept: Cache, dask: str | None) -> None:
    check_reachable([(None, logdir)])
    kept.check_writable()
    if dask is not None:
        read, sent = _fill_from_dask(logdir, options, kept, dask)
        rest = "; the others are read here" if read < sent else ""
        click.echo(f"The cluster read {read:,} of {sent:,} new or changed files{rest}.")
    store = Store([(None, logdir)], options)
    with progress("Parsing") as report:
        snapshot = store.load(report)
    store.close()
    kept.prune()
    if trouble := snapshot.logdirs[0].trouble:
        raise click.ClickException(str(trouble))
    click.echo(f"Runs parsed: {len(snapshot.runs):,}")


def _fill_from_dask(
    logdir: str, options: StoreOptions, kept: Cache, address: str
) -> tuple[int, int]:
    try:
        from distributed import Client
    except ImportError:
        raise click.UsageError("--dask needs the extra tb-multiformat[dask]") from None
    if not address:  # Dask would start a cluster of its own.
        raise click.UsageError("--dask needs an address, such as tcp://scheduler:8786")
    try:
        with (
            Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client,
            progress("Parsing on the cluster") as report,
        ):
            return fill_from_cluster(logdir, options, kept, client.get_executor(pure=False), report)
    except Exception as error:  # Such as a wrong address, or workers without this package.
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise click.ClickException(f"{address}: {cause.splitlines()[0]}") from error
