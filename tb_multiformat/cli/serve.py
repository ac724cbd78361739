"""`tb-multiformat serve`."""

from __future__ import annotations

import os
import signal
import ssl
import threading
from pathlib import Path

import click

from tb_multiformat.cli.cache import cache_option
from tb_multiformat.cli.common import config_option
from tb_multiformat.reading.cache import cache_folder
from tb_multiformat.scan.options import DEFAULT_CAPACITY, LIVE_PATIENCE, StoreOptions
from tb_multiformat.store.follower import DEFAULT_INTERVAL
from tb_multiformat.store.store import Store, check_reachable

_GRACE_SECONDS = 2.0
_PEM_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _parse_samples(
    _context: click.Context, _parameter: click.Parameter, text: str
) -> dict[str, int]:
    pairs = [pair.strip().partition("=") for pair in text.split(",") if pair.strip()]
    if not all(name and count.isdecimal() for name, _, count in pairs):
        raise click.BadParameter("it should look like scalars=5000,images=0")
    return {name: int(count) for name, _, count in pairs}


@click.command()
@click.option("--logdir", metavar="DIR", help="As TensorBoard's.")
@click.option("--logdir_spec", metavar="NAME:DIR,...", help="As TensorBoard's.")
@click.option("--host", default="localhost", show_default=True, help="The address to bind.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=6806,
    show_default=True,
    help="0 picks a free one.",
)
@click.option("--tls-cert", type=_PEM_FILE, help="A PEM certificate chain.")
@click.option("--tls-key", type=_PEM_FILE, help="Its PEM private key.")
@click.option(
    "--reload_interval",
    type=click.FloatRange(0),
    default=DEFAULT_INTERVAL,
    help="As TensorBoard's.",
)
@click.option(
    "--samples_per_plugin", "samples", default="", callback=_parse_samples, help="As TensorBoard's."
)
@config_option
@cache_option
def serve(
    logdir: str | None,
    logdir_spec: str | None,
    host: str,
    port: int,
    tls_cert: Path | None,
    tls_key: Path | None,
    reload_interval: float,
    samples: dict[str, int],
    config: str | None,
    cache_choice: str | None,
) -> None:
    """Serve logs and event files to `tensorboard --grpc_data_provider HOST:PORT`."""
    if bool(logdir) == bool(logdir_spec):
        raise click.UsageError("choose one of --logdir and --logdir_spec")
    tls = _read_tls(tls_key, tls_cert)
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # Its own account of a taken port is a page.
    from tb_multiformat.bridge.provider.data_server import following
    from tb_multiformat.bridge.provider.grpc_server import start_server
    from tb_multiformat.bridge.startup.launch import entries_of

    entries = entries_of(logdir, logdir_spec)
    check_reachable(entries)
    capacity = samples.get("scalars", DEFAULT_CAPACITY) or None
    cache = cache_folder(cache_choice)
    store = Store(
        entries, StoreOptions(capacity, cache, config, patience=LIVE_PATIENCE, has_helpers=True)
    )
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    location = logdir or logdir_spec or ""
    with following(store, location, reload_interval, samples, is_spec=not logdir) as data:
        try:
            server, port = start_server(data, f"{host}:{port}", tls)
        except RuntimeError:
            raise click.ClickException(f"cannot listen on {host}:{port}; is it in use?") from None
        click.echo(
            f"Serving. Run: tensorboard --grpc_data_provider {host}:{port}"
            + (" --grpc_creds_type ssl" if tls else "")
        )
        while not stopping.wait(0.25):  # On Windows, no signal ends a wait.
            pass
        server.stop(_GRACE_SECONDS).wait()


def _read_tls(key: Path | None, certificate: Path | None) -> tuple[bytes, bytes] | None:
    if key is None and certificate is None:
        return None
    if key is None or certificate is None:
        raise click.UsageError("--tls-cert and --tls-key go together")
    try:  # gRPC would report a bad pair as a port that it cannot bind.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise click.UsageError(
            f"{certificate} and {key} are not a PEM certificate and its key"
        ) from None
    return key.read_bytes(), certificate.read_bytes()
