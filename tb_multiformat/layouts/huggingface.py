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
from tb_multiformat.model import limits
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import NotALogError
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.table import Table

_STATE = "trainer_state.json"
_CHECKPOINT = re.compile(r"checkpoint-(\d+)")
_GLOBAL_STEP = re.compile(rb'"global_step":\s*(\d+)')
_NOT_LOGS = re.compile(r"(.*_results|(.*_)?config|tokenizer|vocab|.*tokens.*|.*\.index)\.json")
_HPARAMS = ("train_batch_size", "max_steps", "num_train_epochs")


class TrainerState(Format):
    """`trainer_state.json`, whose `log_history` holds the rows."""

    name = "trainer-state"
    is_text = True

    def read(self, file: BinaryIO, context: ReadContext) -> Iterable[Table]:
        limits.DOCUMENT_BYTES.enforce(context.size)
        state = documents.parse(file.read(), ".json")
        if not isinstance(state, dict) or not isinstance(state.get("log_history"), list):
            raise NotALogError("it has no log_history")
        trial = state.get("trial_params") or {}
        hparams = flatten_hparams({**{name: state.get(name) for name in _HPARAMS}, **trial})
        yield replace(Table.of_records(state["log_history"]), hparams=hparams)


class HuggingFace(Layout):
    """An output folder and its checkpoints as one run, from the state that got furthest."""

    name = "huggingface"
    rank = -30

    def claim(self, folder: Folder) -> Claim | None:
        checkpoints = [found for name in folder.folders if (found := _CHECKPOINT.fullmatch(name))]
        steps = {f"{found[0]}/{_STATE}": int(found[1]) for found in checkpoints}
        steps = {path: step for path, step in steps.items() if folder.size(path)}
        if _STATE in folder.files:
            written = _GLOBAL_STEP.search(folder.read(_STATE, HEAD_BYTES))
            steps[_STATE] = int(written[1]) if written else -1
        if not steps:
            return None
        # The top state can be stale; on a tie it wins, for it also has the closing totals.
        newest = max(steps, key=lambda path: (steps[path], path == _STATE))
        options = ReadOptions(conventional=True, step="step", labels=())
        taken = {_STATE, *filter(_NOT_LOGS.fullmatch, folder.files), *(m[0] for m in checkpoints)}
        return Claim(logs=[Log(newest, format=TrainerState(), options=options)], takes=taken)
