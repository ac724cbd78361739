"""Any folder: logs by their names, and hparams from the settings files beside them."""

from __future__ import annotations

import re
from functools import lru_cache

from tb_multiformat.formats.pickle.torch_files import MAGIC_BYTES, is_torch_file
from tb_multiformat.infer.names import classify, listed
from tb_multiformat.infer.spelled_settings import job_of, namesakes
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.loose_text import is_loose_text, stem_of
from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Notice, notice_of
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import Hparam, Run

SETTINGS_SUFFIXES = (".yaml", ".yml", ".json", ".toml")
_WANDB_STEMS = ("wandb-history", "wandb-summary")
_OFFICE_LOCK = "~$"
_MOST_FILES_FOR_A_PEEK = 100
_EPOCH_FILE = re.compile(r"metrics_epoch_(\d{1,9})")
_EXPORT = re.compile(r"run[-_](.*?)-tag-(.+)")
_NUMBER_WITH_COMMA = re.compile(r"[+-]?\d+,\d+(?:[eE][+-]?\d+)?")


class Plain(Layout):
    """Whatever no tool's layout has taken. It is asked last."""

    name = "plain"
    rank = -100

    def claim(self, folder: Folder) -> Claim | None:
        logs = [log_named(name, folder.path) for name in _tried(folder)]
        settings = _settings_files(folder, logs)
        runs = [Run(run, hparams=read_hparams(folder, name)) for name, run in settings]
        taken = {name for name, _ in settings}
        logs = [log for log in logs if log.file not in taken]
        return Claim(logs=logs, runs=runs, takes=taken) if logs or runs else None


def _tried(folder: Folder) -> list[str]:
    tried = []
    for name in folder.files:
        if candidate := folder.is_candidate(name):
            tried.append(name)
        elif name.startswith(_OFFICE_LOCK):
            continue
        elif candidate is None and not name.startswith("."):
            stem, suffix = split_name(name)
            if not (suffix == ".json" and stem.lower() in listed("hparams_stem")):
                tried.append(name)
        elif is_loose_text(name) or _is_saved_history(folder, name):
            tried.append(name)
    return sorted(tried)


def _is_saved_history(folder: Folder, name: str) -> bool:
    """Whether `torch.save` wrote it. Of odd endings, only files named like a log are opened."""
    if name.startswith(".") or name.endswith(".py") or len(folder.files) > _MOST_FILES_FOR_A_PEEK:
        return False
    meaning = classify(split_name(name)[0])
    is_named_so = meaning.is_score or meaning.has("log_file")
    return is_named_so and is_torch_file(folder.read(name, MAGIC_BYTES))


def log_named(name: str, path: str = "") -> Log:
    """`path` is that of the file's folder."""
    if log := _log_by_name_alone(name):
        return log
    stem = stem_of(name)
    above, folder = ["", *path.rstrip("/").split("/")][-2:]
    names_values = _is_just_a_score(folder) and not classify(stem).is_score
    options = ReadOptions(
        stem=folder if names_values else stem,
        is_among_results=_holds_results(folder) or _holds_results(above),
    )
    return Log(name, stem, options=options)


@lru_cache(maxsize=4096)
def _holds_results(folder: str) -> bool:
    meaning = classify(folder)
    return meaning.has("log_file") or "result" in meaning.words or _is_just_a_score(folder)


@lru_cache(maxsize=4096)
def _log_by_name_alone(name: str) -> Log | None:
    stem = stem_of(name)
    if epoch := _EPOCH_FILE.fullmatch(stem):
        return Log(name, options=ReadOptions(conventional=True, first_row=int(epoch[1])))
    if stem.lower() in _WANDB_STEMS:
        return Log(name, options=ReadOptions(conventional=True, media_key="_type"))
    if stem.lower().replace("-", "_") in listed("log_stem"):
        return Log(name, options=ReadOptions(conventional=True, stem=stem))
    if export := _EXPORT.fullmatch(stem):
        return Log(name, export[1].strip("."), options=ReadOptions(tag=export[2]))
    return None


def _is_just_a_score(name: str) -> bool:
    """`rewards/dqn.npy` holds rewards, but `focal_loss` is an experiment and may hold anything."""
    words = [word for word in re.split(r"[\s_-]+", name.lower()) if not classify(word).is_split]
    return len(words) == 1 and words[0].isalpha() and classify(words[0]).is_score


def _settings_files(folder: Folder, logs: list[Log]) -> list[tuple[str, str]]:
    """Each settings file with the run that it describes, the weightiest first.

    `args.yaml` describes the folder, and `args_X.yaml` the run of `summary_X.csv` or `X.csv`.
    """
    runs: dict[str, set[str]] = {"": {""}}
    for log in logs:
        kind, _, ending = log.run.partition("_")
        if log.run and not (kind.lower() in listed("hparams_stem") and log.file.endswith(".json")):
            for key in filter(None, (log.run, ending)):
                runs.setdefault(key, set()).add(log.run)
    files = [
        name for name in folder.files if is_settings_file(name) and not folder.is_candidate(name)
    ]
    own = namesakes(files, {log.run for log in logs if log.run}) if files and len(runs) > 1 else {}
    # `no_aug.csv` ends like `args_aug.yaml`, but it has `args_no_aug.yaml`.
    described = {run for each in own.values() for run in each}
    found = []
    for name in files:
        kind, _, ending = split_name(name)[0].partition("_")
        found += [
            (listed("hparams_stem").index(kind.lower()), name, run)
            for run in runs.get(ending, ())
            if run in own.get(name, ()) or run not in described
        ]
    return [(name, run) for _, name, run in sorted(found)]


@lru_cache(maxsize=4096)
def is_settings_file(name: str) -> bool:
    """By its name alone."""
    stem, suffix = split_name(name)
    is_named_so = suffix in SETTINGS_SUFFIXES and stem.partition("_")[0].lower() in listed(
        "hparams_stem"
    )
    return is_named_so and not name.endswith(".gz")


def declared_settings(folder: Folder, names: list[str]) -> list[Run]:
    """Each file describes the logs that are named like it, or else the whole folder."""
    runs: dict[str, list[str]] = {}
    for log in map(log_named, _tried(folder)):
        runs.setdefault(job_of(log.run), []).append(log.run)
    runs[""] = [""]
    return [
        Run(run, hparams=read_hparams(folder, name))
        for name in names
        for run in runs.get(job_of(split_name(name)[0]), [""])
    ]


def read_hparams(folder: Folder, name: str) -> dict[str, Hparam]:
    try:
        hparams = flatten_hparams(folder.mapping(name))
    except Exception as error:  # noqa: BLE001 - one file costs only itself
        folder.notice(name, notice_of(error))
        return {}
    for key, value in hparams.items():
        if isinstance(value, str) and _NUMBER_WITH_COMMA.fullmatch(value):
            cause = f"kept {key!r} as text: its comma may mark decimals, thousands or a list"
            notice = Notice(
                cause,
                "write a number as 0.5",
                "guessed",
                example=value,
                kind="ambiguous-setting",
                fields={"key": key},
            )
            folder.notice(name, notice)
    return hparams
