"""The output folder of Hugging Face's Trainer."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import BinaryIO

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import HEAD_BYTES, Format, ReadContext
from tb_multiformat.layouts.base import Claim, Layout, Log
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.final_scores import FinalScores
from tb_multiformat.model import limits
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import NotALogError, Notice
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table

_STATE = "trainer_state.json"
_CHECKPOINT = re.compile(r"checkpoint-(\d+)")
_GLOBAL_STEP = re.compile(rb'"global_step":\s*(\d+)')
_LOSS = re.compile(rb'"loss":\s*([^\s,}]+)[\s,}]')
_ALL_RESULTS = "all_results.json"
_EVALUATIONS = ("eval_results.json", "test_results.json", "predict_results.json")
_OPTIONS = ReadOptions(conventional=True, step="step", labels=())
_NOT_LOGS = re.compile(r"((.*_)?config|tokenizer|vocab|.*tokens.*|.*\.index)\.json")
_HPARAMS = ("train_batch_size", "max_steps", "num_train_epochs")


class TrainerState(Format):
    """`trainer_state.json`, whose `log_history` holds the rows."""

    name = "trainer-state"
    is_text = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Table]:
        limits.DOCUMENT_BYTES.enforce(context.size)
        state = documents.parse(file.read(), ".json")
        if not isinstance(state, dict) or not isinstance(state.get("log_history"), list):
            raise NotALogError("it has no log_history", "")
        trial = state.get("trial_params") or {}
        hparams = flatten_hparams({**{name: state.get(name) for name in _HPARAMS}, **trial})
        yield replace(Table.of_records(state["log_history"]), hparams=hparams)


class HuggingFace(Layout):
    """An output folder as one run: the newest job's furthest state, and its final scores."""

    name = "huggingface"
    rank = -30

    def claim(self, folder: Folder) -> Claim | None:
        checkpoints = [found for name in folder.folders if (found := _CHECKPOINT.fullmatch(name))]
        steps = {f"{found[0]}/{_STATE}": int(found[1]) for found in checkpoints}
        steps = {path: step for path, step in steps.items() if folder.size(path)}
        if _STATE in folder.files:
            written = _GLOBAL_STEP.search(folder.read(_STATE, HEAD_BYTES))
            steps[_STATE] = int(written[1]) if written else -1
        if not (steps or _ALL_RESULTS in folder.files):
            return None
        results = sorted(name for name in folder.files if _holds_results(folder, name))
        if not (steps or (_ALL_RESULTS in results and any(n in results for n in _EVALUATIONS))):
            return None
        taken = {_STATE, *results, *filter(_NOT_LOGS.fullmatch, folder.files)}
        logs, step = [], 0
        if steps:
            state = _current_state(folder, steps)
            logs, step = [Log(state, format=TrainerState(), options=_OPTIONS)], max(steps[state], 0)
            if state != _STATE and _STATE in steps:  # An earlier job ended here, and left results.
                saved = folder.modified(state) or 0.0
                results = [name for name in results if (folder.modified(name) or 0.0) >= saved]
        options = ReadOptions(conventional=True, first_row=step, drop=("epoch",))
        logs += [Log(name, format=FinalScores(), options=options) for name in results]
        return Claim(logs=logs, takes={*taken, *(found[0] for found in checkpoints)})


def _holds_results(folder: Folder, name: str) -> bool:
    """A list of records in a file of such a name is the user's own log or sweep."""
    return name.endswith("_results.json") and not folder.read(name, 64).lstrip().startswith(b"[")


def _current_state(folder: Folder, steps: dict[str, int]) -> str:
    """The furthest state that has the same history as the one written last.

    Times alone would not do: copying a folder gives its files new ones, in any order.
    """
    # The top state can be stale; on a tie it wins, for it also has the closing totals.
    furthest_first = sorted(steps, key=lambda path: (steps[path], path == _STATE), reverse=True)
    latest = max(furthest_first, key=lambda path: folder.modified(path) or 0.0)
    for path in furthest_first[: furthest_first.index(latest)]:
        pairs = zip(_first_losses(folder, path), _first_losses(folder, latest), strict=False)
        if all(theirs == ours for theirs, ours in pairs):
            return path
        cause = "is from an earlier job in the same folder, and the later job is shown"
        remedy = "give each job its own output_dir"
        folder.notice(path, Notice(cause, remedy, "guessed", kind="earlier-job"))
    return latest


def _first_losses(folder: Folder, state: str) -> list[bytes]:
    return _LOSS.findall(folder.read(state, HEAD_BYTES))
