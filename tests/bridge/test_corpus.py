import h5py
import pytest

from tests.support.corpus import CASES, faults, stage
from tools.board import Board

EVERY_POINT = "--samples_per_plugin=scalars=0"


def test_every_case_is_right_under_one_spec_cold_and_warm(tmp_path):
    cases = {f"{case.name}/": case for case in CASES}
    assert len(cases) == len(CASES) >= 68, "the cases need distinct names"
    if h5py.version.hdf5_version_tuple < (2,):
        del cases["h5py-resizable/"]  # HDF5 2 wrote it in its own latest format.
    spec = ",".join(f"{case.name}:{stage(case, tmp_path)}" for case in CASES)
    for _ in ("cold", "warm"):
        with Board(f"--logdir_spec={spec}", EVERY_POINT, cache=tmp_path / "cache") as board:
            board.expect(lambda: faults(board, cases), [])
            assert "Traceback" not in board.output()
        assert list((tmp_path / "cache").rglob("*.tbmf"))


@pytest.mark.parametrize(
    "case",
    ["formats/lightning-csv-and-tensorboard", "tools/guild-dependencies", "tools/hydra-single"],
)
@pytest.mark.parametrize("load_fast", ["true", "false"])
def test_a_case_is_right_as_the_logdir(tmp_path, case, load_fast):
    with Board(f"--logdir={stage(case, tmp_path)}", f"--load_fast={load_fast}") as board:
        board.expect(lambda: faults(board, {"": case}), [])
