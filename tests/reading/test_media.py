"""Which files are a run's images, audio and text, and under which tags."""

import io
import os

import pytest
from PIL import Image

from tb_multiformat.files.local import LocalDisk
from tb_multiformat.model import limits
from tb_multiformat.scan.media.numbering import tags_of
from tests.support.logs import read, said, store_of, write
from tests.support.media import LOG, contents, picture, recording, steps

PNG = picture(0)


def kinds_of_notice(snapshot):
    return sorted(notice.kind for notice in snapshot.notices)


@pytest.mark.parametrize(
    ("paths", "tags"),
    [
        ("s/epoch_2.png s/epoch_10.png", {"s/epoch_*.png": [2, 10]}),
        ("epoch_1.png", {"epoch_*.png": [1]}),
        ("0009.png 0010.png", {"*.png": [9, 10]}),
        ("resnet50.png F1_curve.png", {"resnet50.png": [None], "F1_curve.png": [None]}),
        ("epoch_1/a.png epoch_2/a.png", {"epoch_*/a.png": [1, 2]}),
        ("conv2_5.png conv2_6.png", {"conv2_*.png": [5, 6]}),
        (
            "img0_step5.png img1_step5.png img2_step5.png img0_step9.png",
            {"img0_step*.png": [5, 9], "img1_step*.png": [5], "img2_step*.png": [5]},
        ),
        ("epoch1_loss0.52.png epoch2_loss0.4.png", {"epoch*_loss*.png": [1, 2]}),
        ("epoch1_step100.png epoch2_step200.png", {"epoch*_step*.png": [100, 200]}),
        ("lr0.1.png lr0.01.png", {"lr0.1.png": [None], "lr0.01.png": [None]}),
        ("a07.png a7.png a8.png", {"a*.png": [7, 8], "a7.png": [None]}),
        (f"{'9' * 30}.png 1.png", {f"{'9' * 30}.png": [None], "1.png": [None]}),
    ],
)
def test_files_that_differ_only_in_a_number_are_one_tag(paths, tags):
    found = tags_of(paths.split(), reach=2048)
    assert {tag: sorted(by_step) for tag, by_step in found.items()} == tags
    assert sorted(path for each in found.values() for path in each.values()) == sorted(
        paths.split()
    )


def test_pictures_and_recordings_are_served_as_they_are(logs):
    files = {f"plot.{form}": picture(1, form) for form in ("png", "jpeg", "gif", "webp")}
    files |= {"A.JPG": picture(2, "jpeg"), "speech/step_5.wav": recording(3)}
    write(logs / "a", {"metrics.csv": LOG, "drawing.svg": "<svg/>", "page.html": "<p>", **files})
    media = read(logs).runs["a"].media
    assert {tag: contents(each) for tag, each in media.items()} == {
        "speech/step_*.wav": {5: files.pop("speech/step_5.wav")},
        **{name: {10: data} for name, data in files.items()},
    }


def test_a_tiff_is_served_as_a_png_of_the_same_pixels(logs):
    write(logs, {"metrics.csv": LOG, "scan.tif": picture(7, "tiff")})
    shown = Image.open(io.BytesIO(contents(read(logs).runs["."].media["scan.tif"])[10]))
    assert (shown.format, shown.size, shown.getpixel((0, 0))) == ("PNG", (8, 6), (7, 100, 200))


def test_media_follow_their_files_and_their_run(logs):
    store = store_of(write(logs, {"metrics.csv": LOG, "loss.png": PNG, "s/epoch_1.png": PNG}))
    before = store.load().runs["."].media["loss.png"].points(None)
    write(logs, {"loss.png": picture(9), "s/epoch_2.png": PNG, "metrics.csv": LOG + "11,0\n"})
    (logs / "s/epoch_1.png").unlink()
    snapshot = store.load()
    assert steps(snapshot) == {".": {"loss.png": [11], "s/epoch_*.png": [2]}}
    plot = snapshot.runs["."].media["loss.png"]
    assert contents(plot) == {11: picture(9)}
    assert plot.points(None)[0].version != before[0].version


def test_listing_opens_and_stamps_no_media_file(logs, monkeypatch):
    touched = []
    for name in ("open", "stamp"):
        real = getattr(LocalDisk, name)
        monkeypatch.setattr(LocalDisk, name, lambda d, p, f=real: touched.append(p) or f(d, p))
    write(logs, {"metrics.csv": LOG, "notes.md": "x", **{f"s/{n}.png": PNG for n in range(50)}})
    media = read(logs).runs["."].media
    assert not [path for path in touched if path.endswith((".png", ".md"))]
    touched.clear()
    assert [point.step for point in media["s/*.png"].points(3)] == [0, 24, 49]
    assert len(touched) == 3


def test_a_bad_file_costs_only_itself_and_is_named(logs):
    files = {"1.png": PNG, "2.png": "<svg onload='x'/>", "3.png": "", "4.png": b"II*\0 cut"}
    write(logs, {"metrics.csv": LOG, **files, "5.png": PNG, "6.png": PNG, "a.wav": PNG})
    os.truncate(logs / "5.png", limits.MEDIA_BYTES.most + 1)
    store = store_of(logs)
    media = store.load().runs["."].media
    assert (contents(media["*.png"]), contents(media["a.wav"])) == ({1: PNG, 6: PNG}, {})
    told = {notice.path.rpartition("/")[2]: notice.kind for notice in store.reload().notices}
    assert told == {
        **dict.fromkeys(["2.png", "4.png", "a.wav"], "unreadable"),
        "5.png": "media-too-large",
    }
    write(logs, {"2.png": PNG})
    assert "2.png" not in said(store.reload())


def test_links_are_not_followed_even_if_made_after_the_listing(logs, tmp_path):
    other = write(tmp_path / "other", {"private.md": "private", "epoch_1.png": PNG})
    write(logs, {"metrics.csv": LOG, "notes.md": "mine"})
    (logs / "samples").symlink_to(other)
    (logs / "plot.png").symlink_to(other / "epoch_1.png")
    media = read(logs).runs["."].media
    assert list(media) == ["notes.md"]
    (logs / "notes.md").unlink()
    (logs / "notes.md").symlink_to(other / "private.md")
    assert contents(media["notes.md"]) == {}


def test_a_run_has_at_most_so_many_tags(logs):
    names = [
        f"plots/{a}{b}.png" for a in "abcdefghijklmnopqrstuvwxyz" for b in "abcdefghijklmnopqrst"
    ]
    snapshot = read(write(logs, {"metrics.csv": LOG, "notes.md": "x", **dict.fromkeys(names, PNG)}))
    assert list(steps(snapshot)["."]) == names[: limits.MEDIA_TAGS.most]
    assert list(steps(snapshot, "text")["."]) == ["notes.md"]
    assert kinds_of_notice(snapshot) == ["too-many-media"]


@pytest.mark.parametrize(
    "foreign",
    [
        ["data/a.png"],
        ["my_dataset/x/a.png"],
        ["cifar/train/cat/1.png", "cifar/train/dog/1.png"],
        ["coco/images/1.jpg", "coco/labels/1.txt"],
        [f"clips/{n}.{suffix}" for n in range(6) for suffix in ("wav", "txt")],
        [f"flowers/{kind}/{n}.jpg" for kind in ("rose", "iris") for n in range(30)],
        ["mylib/model.py", "mylib/figures/net.png", "mylib/README.md"],
        ["docs/net.png", "docs/index.md", ".cache/a.png", "node_modules/a/a.png"],
        ["other/events.out.tfevents.1.host", "other/plot.png"],
        ["crashed/metrics.csv", "crashed/plot.png"],
    ],
    ids=lambda paths: paths[0],
)
def test_what_lies_below_a_run_but_is_not_its_own_is_left_out(logs, foreign):
    write(logs / "a", {"metrics.csv": LOG, "val/plots/roc.png": PNG, **dict.fromkeys(foreign, "")})
    snapshot = read(logs)
    assert {name: list(run.media) for name, run in snapshot.runs.items()} == {
        "a": ["val/plots/roc.png"]
    }


def test_a_run_at_the_top_of_a_project_owns_only_what_looks_like_output(logs):
    own = ["val_loss.png", "confusion_matrix.png", "samples/a.png", "grid_epoch3.png", "notes.md"]
    others = ["train.py", "logo.png", "figures/architecture.png", "README.md", "CHANGELOG.md"]
    snapshot = read(write(logs, {"metrics.csv": LOG, **dict.fromkeys(own + others, PNG)}))
    assert set(snapshot.runs["."].media) == {*own, "grid_epoch*.png"} - {"grid_epoch3.png"}
    assert [(n.kind, n.count) for n in snapshot.notices] == [("foreign-media", 2)]


def test_each_picture_goes_to_the_nearest_run_or_to_the_one_that_it_names(logs):
    logged = ["a/metrics", "a/eval/metrics", "b/history_b", "c/x", "c/y", "d/train", "d/val"]
    shown = ["a/p", "a/eval/p", "b/p", "c/x_loss", "c/y/p", "c/neither", "d/p", "stray/p"]
    write(logs, {f"{name}.csv": LOG for name in logged} | {f"{name}.png": PNG for name in shown})
    assert {name: list(tags) for name, tags in steps(read(logs)).items()} == {
        **{name: ["p.png"] for name in ("a", "a/eval", "b/history_b", "d/train")},
        "c/x": ["neither.png", "x_loss.png"],
        "c/y": ["y/p.png"],
    }


def texts(run):
    shown = {tag: contents(media) for tag, media in run.media.items() if media.kind == "text"}
    return {tag: "".join(map(bytes.decode, by_step.values())) for tag, by_step in shown.items()}


def test_text_is_the_hparams_and_the_notes_with_secrets_masked(logs):
    files = {
        "config.yaml": "lr: 0.1\napi_key: hunter2\nrule: 'a|b *c* <i>'\n",
        "notes.txt": "# ran with ```--password hunter2",
        "report.md": "\ufeff# Result\ntoken at https://me:hunter2@host/",
        "other.txt": "not asked for",
    }
    assert texts(read(write(logs, {"metrics.csv": LOG, **files})).runs["."]) == {
        "hparams": "| Name | Value |\n|---|---|\n| api\\_key | \\*\\*\\* |\n| lr | 0.1 |\n"
        "| rule | a\\|b \\*c\\* &lt;i&gt; |",
        "notes.txt": "````\n# ran with ```--password ***\n````",
        "report.md": "# Result\ntoken at https://me:***@host/",
    }


@pytest.mark.parametrize(
    ("settings", "tags"),
    [
        ("", "hparams notes.md a.wav p.png w"),
        ("[media]\nimages = false\ntext = false", "a.wav w"),
        ("[media]\naudio = false\nhistograms = false", "hparams notes.md p.png"),
        ('[media]\nimages = ["data/"]\nhistograms = "*.h5"', "hparams notes.md a.wav data/d.png"),
        ('[media]\ntext = ["gen.txt"]', "hparams notes.md gen.txt a.wav p.png w"),
        ('exclude = ["*.png", "notes.md"]', "hparams a.wav w"),
    ],
)
def test_settings_choose_kinds_and_globs(logs, settings, tags):
    files = dict.fromkeys(["p.png", "data/d.png", "a.wav", "notes.md", "gen.txt"], "x")
    log = f'{{"step": 1, "loss": 0.5, "w": {list(range(20))}}}\n'
    store = store_of(write(logs, {"metrics.jsonl": log, "config.yaml": "lr: 1", **files}))
    store.load()
    write(logs, {"tb-multiformat.toml": settings})
    assert set(store.load().runs["."].media) == set(tags.split())


def test_a_wrong_media_setting_is_named_and_the_others_apply(logs):
    settings = "[media]\nimage = false\naudio = 3\ntext = false"
    write(
        logs, {"metrics.csv": LOG, "p.png": PNG, "notes.md": "x", "tb-multiformat.toml": settings}
    )
    snapshot = read(logs)
    assert list(snapshot.runs["."].media) == ["p.png"]
    assert [notice.fields["key"] for notice in snapshot.notices] == ["media.audio", "media.image"]
    assert "did you mean images?" in said(snapshot)


PRINTED = "".join(f"epoch {n} loss {1 / n:.4f}\n" for n in range(1, 9))
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py"\nOSError: api_key=%s is wrong'


@pytest.mark.parametrize(
    "files",
    [
        {"train.log": PRINTED + TRACEBACK % "hunter2" + "\n"},
        {"train.log": PRINTED + TRACEBACK % "hunter2" + "\n", "metrics.csv": LOG},
        {
            ".guild/opref": "script:. '' '' a.py",
            ".guild/attrs/exit_status": "1",
            ".guild/output": "x\n" * 50_000 + TRACEBACK % "hunter2",
        },
    ],
    ids=["console", "beside a table", "guild"],
)
def test_a_failed_run_shows_the_error_that_ended_its_log(logs, files):
    write(logs / "good", {"train.log": PRINTED})
    runs = read(write(logs / "bad", files).parent).runs.values()
    errors = [texts(run)["error"] for run in runs if "error" in run.media]
    assert errors == [f"```\n{TRACEBACK % '***'}\n```"]


def test_a_trackers_own_folders_of_pictures(logs):
    metric = {"plots/metrics/loss.tsv": "step\tloss\n0\t1\n4\t2\n"}
    write(logs / "live", {**metric, "plots/images/roc.png": PNG, "plots/images/s/3.png": PNG})
    write(logs / "live", {"plots/images/s/4.png": PNG})
    assert steps(read(logs)) == {"live": {"roc.png": [4], "s/*.png": [3, 4]}}


def test_a_resumed_job_has_one_slider(logs):
    for part, span in (("a", range(10)), ("b", range(8, 20))):
        log = "step,loss\n" + "".join(f"{step},{1 / (step + 1)}\n" for step in span)
        pictures = {f"epoch_{n}.png": picture(n + ord(part)) for n in span if n % 4 == 0}
        write(logs / part, {"metrics.csv": log, "loss.png": picture(ord(part)), **pictures})
    media = read(write(logs, {"tb-multiformat.toml": "join_resumes = true"})).runs["a"].media
    expected = {n: picture(n + ord("a" if n < 8 else "b")) for n in range(0, 20, 4)}
    assert contents(media["epoch_*.png"]) == expected
    assert contents(media["loss.png"]) == {9: picture(ord("a")), 19: picture(ord("b"))}
