"""Charts what `numpy.savez("metrics.npz", step=steps, loss=losses)` writes."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from tb_multiformat.plugins import Format, NotALogError, ReadContext, Table


class Npz(Format):
    name = "npz"
    suffixes = (".npz",)

    def read(self, file: BinaryIO, context: ReadContext) -> Iterator[Table]:
        with np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        curves = {name: array for name, array in arrays.items() if array.ndim == 1}
        if not curves:
            raise NotALogError("it holds no one-dimensional array")
        settings = {name: array.item() for name, array in arrays.items() if array.ndim == 0}
        yield Table.of(curves, hparams=settings)
