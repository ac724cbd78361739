"""What a package needs to add a file format or a run layout. docs/plugins.md is the guide."""

from tb_multiformat.formats.base import Format, ReadContext
from tb_multiformat.formats.lines import LineFormat
from tb_multiformat.layouts.base import Claim, Layout, Log, MediaFolder
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.media import Media
from tb_multiformat.model.notice import NotALogError, Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import Table

__all__ = [
    "Claim",
    "Folder",
    "Format",
    "Layout",
    "LineFormat",
    "Log",
    "Media",
    "MediaFolder",
    "NotALogError",
    "Notice",
    "ReadContext",
    "ReadOptions",
    "Run",
    "Series",
    "Table",
    "flatten_hparams",
]
