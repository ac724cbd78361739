"""`tb-multiformat cache`."""

from __future__ import annotations

import click

from tb_multiformat.reading.cache import VARIABLE, Cache, cache_folder

cache_option = click.option(
    "--cache",
    "cache_choice",
    metavar="DIR|off",
    help=f"The cache folder. [default: ${VARIABLE}, else the user's]",
)


@click.command()
@click.option("--clear", is_flag=True, help="Remove every entry first.")
@cache_option
def cache(clear: bool, cache_choice: str | None) -> None:
    """Show the cache of parsed logs, or clear it."""
    if (folder := cache_folder(cache_choice)) is None:
        click.echo("The cache is off.")
        return
    kept = Cache(folder)
    if clear:
        kept.clear()
    sizes = [facts.st_size for _, facts in kept.entries()]
    used, cap = sum(sizes) / 2**20, kept.cap_bytes >> 20
    click.echo(f"{folder}: {len(sizes):,} entries, {used:,.1f} MiB of at most {cap:,} MiB")
