import numpy as np
from tb_multiformat_npz import Npz

from tb_multiformat.testing import FormatConformance


class TestNpz(FormatConformance):
    format = Npz()

    def write(self, path, columns):
        np.savez(path, **columns)
