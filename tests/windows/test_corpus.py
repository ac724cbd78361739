from tests.support.corpus import CASES, faults, stage
from tools.board import Board

POSSIBLE = [
    case for case in CASES if not ((case / "links.json").exists() or any(case.rglob("*.xlsx")))
]
"""Wine 8 makes no symbolic links, and lacks a system library that the workbook reader needs."""


def test_every_case_is_right_under_one_spec_cold_and_warm(tmp_path):
    cases = {f"{case.name}/": case for case in POSSIBLE}
    spec = ",".join(f"{case.name}:{case / 'logs'}" for case in POSSIBLE)
    flags = f"--logdir_spec={spec}", "--samples_per_plugin=scalars=0"
    for _ in ("cold", "warm"):
        with Board(*flags, env={"TB_MULTIFORMAT_CACHE": str(tmp_path / "cache")}) as board:
            board.wait(lambda: not faults(board, cases), timeout=400, pause=3)
            assert faults(board, cases) == []
            assert "Traceback" not in board.output()
            assert board.wait(lambda: list((tmp_path / "cache").glob("*.tbmf")))


def test_event_files_merge_with_the_logs_beside_them(tmp_path):
    case = "formats/lightning-csv-and-tensorboard"
    with Board(f"--logdir={stage(case, tmp_path)}") as board:
        board.wait(board.tags, timeout=400, pause=1)  # Under Wine, imports are slow.
        board.expect(lambda: faults(board, {"": case}), [])
