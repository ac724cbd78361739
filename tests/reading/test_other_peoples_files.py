"""A file is shown only on evidence that it is the job's."""

import json

import pytest

from tb_multiformat.reports.sources.look_up import LookUp
from tests.support.logs import command, read, said, write
from tests.support.media import LOG, picture

PRINTED = "".join(f"epoch {n} loss {1 / n:.3f}\n" for n in range(1, 7))
PHOTO = picture(1, "jpeg")
PRIVATE = {
    **dict.fromkeys(["notes.md", "notes.txt", "exam_results.md", "letters/rent.md"], "PRIVATE\n"),
    **dict.fromkeys(["me.jpg", "hair_loss.jpg", "scans/1.jpg", "trip/IMG_0001.jpg"], PHOTO),
    **dict.fromkeys(["images/me.jpg", "shows/episode 3.jpg", "7f-e12a.jpg"], PHOTO),
}
OWN = {"loss.png": picture(2), "samples/epoch_2.png": picture(3)}


def shown(snapshot):
    return {tag for run in snapshot.runs.values() for tag in run.media} - {"hparams"}


@pytest.mark.parametrize(
    "files",
    [
        {"nohup.out": PRINTED},
        {"slurm-7.out": PRINTED},
        {"nohup.out": PRINTED, ".bashrc": ""},
        {"nohup.out": PRINTED, "setup.py": ""},
        {"metrics.csv": LOG, "config.yaml": "lr: 1", "Documents/a.md": "PRIVATE"},
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("folder", ["", "me"])
def test_a_stray_log_gets_only_the_files_that_are_named_as_outputs(logs, folder, files):
    write(logs / folder, PRIVATE | OWN | files)
    snapshot = read(logs)
    assert shown(snapshot) == {"loss.png", "samples/epoch_*.png"}
    assert "left out images with no sign that the job made them" in said(snapshot)


def test_a_jobs_own_folder_shows_what_lies_in_it_but_not_any_folder_below(logs):
    below = {"figures/net.png": PHOTO, "trip/beach.jpg": PHOTO, "letters/rent.md": "x"}
    write(logs / "a", {"metrics.csv": LOG, "notes.md": "x", "attention.png": PHOTO, **below})
    assert shown(read(logs)) == {"notes.md", "attention.png", "figures/net.png"}


def test_the_settings_can_name_a_file_in_a_home_folder(logs):
    settings = {"tb-multiformat.toml": '[media]\nimages = ["me.jpg"]', ".bashrc": ""}
    write(logs, {"nohup.out": PRINTED, "me.jpg": PHOTO, "you.jpg": PHOTO, **settings})
    assert shown(read(logs)) == {"me.jpg"}


def test_a_table_among_personal_files_is_not_previewed(logs):
    table = "payee,amount\nPRIVATE,12.5\nlandlord,900\ngrocer,31\n"
    assert "PRIVATE" in json.dumps(
        LookUp(read(write(logs, {"bank/may.csv": table})), 0).describe("bank/may.csv")
    )
    write(logs, {"nohup.out": PRINTED, ".bashrc": ""})
    assert "PRIVATE" not in json.dumps(LookUp(read(logs), 0).describe("bank/may.csv"))


def test_an_export_of_a_home_folder_copies_nothing_private(logs, tmp_path):
    write(logs, {"nohup.out": PRINTED, ".bashrc": "", **PRIVATE, **OWN})
    assert command("export", logs, "--to", tmp_path / "out").returncode == 0
    exported = b"".join(f.read_bytes() for f in (tmp_path / "out").rglob("*") if f.is_file())
    assert [each in exported for each in (OWN["loss.png"], PHOTO, b"PRIVATE")] == [
        True,
        False,
        False,
    ]
