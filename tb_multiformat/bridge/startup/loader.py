"""The entry point that every `tensorboard` start imports. Its hooks never raise."""

from __future__ import annotations

import logging
import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from tensorboard.plugins import base_plugin

if TYPE_CHECKING:
    from tb_multiformat.bridge.startup.launch import Launch

logger = logging.getLogger("tb_multiformat")

_SWITCH_VARIABLE = "TB_MULTIFORMAT"
_OFF = ("off", "false", "no", "0")


class MultiformatLoader(base_plugin.TBLoader):
    """The entry point by which TensorBoard gives us its flags, and later its data provider."""

    def __init__(self) -> None:
        self._launch: Launch | None = None

    def define_flags(self, parser: ArgumentParser) -> None:
        if "--multiformat" in parser._option_string_actions:  # This loader is listed twice.
            return
        group = parser.add_argument_group("CSV, JSON, HDF5 and Parquet logs (tb-multiformat)")
        group.add_argument(
            "--multiformat",
            choices=("on", "off"),
            help=f"Whether to read them. (default: ${_SWITCH_VARIABLE}, else on)",
        )
        group.add_argument(
            "--multiformat_config",
            metavar="FILE",
            help="Settings to use in place of each logdir's tb-multiformat.toml. "
            "(default: $TB_MULTIFORMAT_CONFIG)",
        )
        group.add_argument(
            "--multiformat_cache",
            metavar="DIR|off",
            help="Where parsed logs are kept between starts. "
            "(default: $TB_MULTIFORMAT_CACHE, else the user's cache folder)",
        )

    def fix_flags(self, flags: Namespace) -> None:
        """Starts loading, to overlap TensorBoard's own start."""
        try:
            if self._launch:
                self._launch.abandon()
            self._launch = _launch_for(flags)
            if self._launch:
                self._launch.withhold_event_files()
        except Exception as error:  # noqa: BLE001 - `load` tries again, and reports
            logger.debug("no early start: %s", error)

    def load(self, context: Any) -> base_plugin.TBPlugin | None:
        launch, self._launch = self._launch, None
        try:
            if launch is None or launch.flags is not context.flags:
                if launch:
                    launch.abandon()
                launch = _launch_for(context.flags, context.logdir)
            return launch.attach(context) if launch else None
        except Exception as error:  # noqa: BLE001 - TensorBoard goes on as it would without us
            logger.warning("tb-multiformat is off, because it failed to start: %s", error)
            if launch:
                launch.abandon()
            return None


def _launch_for(flags: Any, logdir: str | None = None) -> Launch | None:
    def given(name: str) -> Any:
        return getattr(flags, name, None)

    switch = str(given("multiformat") or os.environ.get(_SWITCH_VARIABLE, "on"))
    logdir = given("logdir") or logdir
    serves_elsewhere = given("version_tb") or given("inspect") or given("grpc_data_provider")
    if switch.lower() in _OFF or serves_elsewhere or not (logdir or given("logdir_spec")):
        return None
    from tb_multiformat.bridge.startup.launch import Launch

    return Launch(flags, logdir)
