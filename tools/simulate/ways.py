"""The ways in which a script may log, as data. A script draws one for each factor.

In a template, `e` is the epoch of `E`, `b` the batch of `B`, and `s` the global step of `S`.
A study is drawn by position, so a change to a pool changes the studies that use the pool.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

TABLES = ("csv", "jsonl")
WITH_HEADER = ("columns", "boxed-header")
KEYED = ("dict", "json", "boxed-keys", *WITH_HEADER)
"""The printed forms in which a counter is a key or a column like any other."""

FORMS = ["first", "first", "first", "last", "block", *TABLES]
"""Where the counters stand: first on the line, last on it, or last in a block of lines."""
WIDE_FORMS = [*FORMS, "first", "first", "first", "tqdm", *KEYED]

USUAL: Mapping[str, Mapping[str, Any]] = {
    "counter": {
        "epoch-step": "epoch {e} step {s}",
        "iter": "iter {s}",
        "step-of": "Step {s}/{S}",
        "epoch-batch": "Epoch [{e}/{E}] Batch [{b}/{B}]",
        "brackets": "Epoch: [{e}][{b}/{B}]",
        "plural": "(epoch: {e}, iters: {s})",
        "updates": "epoch={e} num_updates={s}",
        "foreign": "tour {s}",
    },
    "pair": {"colon": "{k}: {v}", "equals": "{k}={v}", "space": "{k} {v}", "padded": "{k} = {v}"},
    "separator": {"comma": ", ", "bar": " | ", "spaces": "  ", "dash": " - "},
    "prefix": {
        "none": "",
        "logging": "2026-03-14 09:{m:02}:{z:02},123 - trainer - INFO - ",
        "worker": "(Trainer pid=4711) ",
    },
    "validation": {  # A template, and the prefix of its names.
        "named": ("epoch {e} {pairs}", "val_"),
        "uncounted": ("{pairs}", "val_"),
        "lead": ("Test set: {pairs}", ""),
        "heading": ("Validation\n{pairs}", ""),
        "at-step": ("eval at step {s}: {pairs}", ""),
    },
    "names": {  # Of training, and of validation.
        "plain": (["loss", "acc"], ["loss", "acc"]),
        "terms": (["loss", "kl", "grad_norm"], ["loss", "wer"]),
        "ranked": (["loss"], ["R@1", "R@5"]),
        "unlisted": (["G_adv", "D_real"], ["psnr"]),
    },
    "noise": {  # A line or several, and where it is printed.
        "none": ("", ""),
        "warning": ("[WARNING] gradient overflow @ step {x}, scale is now {y}", "sometimes"),
        "saved": ("Saved best model (val_loss={v}) to ckpt/{e}.pt", "after validation"),
        "samples": ("sample: the {x} ships sailed {y} miles, {w} said", "after validation"),
        "listing": (
            "import torch\nval_loss = 0\nfor step in range(10):\n"
            "    loss = 0.5 * err\n    val_loss = 0\n",
            "top",
        ),
    },
    "settings": {
        "namespace": "Namespace(lr={lr}, seed={seed}, width=64)",
        "lines": "lr: {lr}\nseed: {seed}\nwidth: 64",
    },
    "trouble": dict.fromkeys(
        "none requeue requeue-back relaunch young nan crash echo ranks".split()
    ),
}

FIXED: Mapping[str, Mapping[str, Any]] = {
    "base": {"one": 1},
    "number": {"fixed": "{:.4f}"},
    "case": {"kept": str},
    "extra": {"none": {}},
    "rank": {"bracket": "[rank{r}] "},
}
"""The factors that vary only in the wide pool."""

_MORE: Mapping[str, Mapping[str, Any]] = {
    # What precedes a line break is a heading, printed once an epoch. A script that prints neither
    # `b` nor `s` logs once an epoch.
    "counter": {
        "bare": "[{s}/{S}]",
        "tutorial": "[{e}, {b:5}]",
        "zero-padded": "it {s:06}",
        "thousands": "global step {s:,}",
        "episode": "Episode #{s}",
        "words": "iteration {s} of {S}",
        "short": "ep {e} it {b}/{B}",
        "german": "Durchlauf {e} Schritt {s}",
        "russian": "шаг {s}",
        "chinese": "第{e}轮 第{s}步",
        "epoch-only": "Epoch {e}/{E}",
        "round": "Round {e:03}",
        "generation": "gen {e}",
        "spanish": "Época {e}",
        "heading-batch": "Epoch {e}/{E}\nbatch {b}/{B}",
        "heading-step": "===== Epoch {e} =====\nstep {s}",
        "heading-only": "--- Epoch {e} of {E} ---\n",
        "keras": "Epoch {e}/{E}\n{B}/{B} [==============================] - 3s 12ms/step",
    },
    "pair": {
        "tight": "{k}:{v}",
        "tab": "{k}\t{v}",
        "full-width": "{k}\uff1a{v}",
        "aligned": "{k:<12}: {v:>9}",
        "bracketed": "[{k}: {v}]",
        "sentence": "{k} is {v}",
    },
    "separator": {"tab": "\t", "space": " ", "semicolon": "; ", "bars": " || "},
    "prefix": {
        "glog": "I0314 09:{m:02}:{z:02}.123456 4711 train.py:88] ",
        "root": "INFO:root:",
        "hydra": "[2026-03-14 09:{m:02}:{z:02},123][__main__][INFO] - ",
        "loguru": "2026-03-14 09:{m:02}:{z:02}.123 | INFO     | __main__:fit:88 - ",
        "colour": "\x1b[32m[03/14 09:{m:02}:{z:02} trainer]:\x1b[0m ",
        "clock": "[09:{m:02}:{z:02}] ",
        "compose": "trainer-1  | ",
    },
    "validation": {
        "same-line": ("", "val_"),
        "same-line-words": ("", "test "),
        "eval-keys": ("{pairs}", "eval_"),
        "slash": ("step {s} {pairs}", "valid/"),
        "dev": ("[dev] epoch {e}: {pairs}", ""),
        "held-out": ("Held-out results after epoch {e}: {pairs}", ""),
        "banner": ("***** Eval results *****\n  {pairs}", ""),
        "star": (" * Validation: {pairs}", ""),
        "german": ("Validierung: {pairs}", ""),
        "chinese": ("验证集 {pairs}", ""),
    },
    "names": {
        "top": (["Loss", "Top-1"], ["Top-1", "Top-5"]),
        "gan": (["errD", "errG"], ["fid"]),
        "agent": (["reward", "value_loss", "entropy"], ["return"]),
        "segments": (["loss", "dice"], ["loss", "mIoU"]),
        "language": (["nll", "ppl"], ["ppl", "bleu"]),
        "spaced": (["total loss", "recon loss"], ["mean error"]),
        "prefixed": (["train_loss", "train_acc"], ["loss", "acc"]),
        "spanish": (["pérdida", "precisión"], ["precisión"]),
        "chinese": (["损失", "准确率"], ["损失", "准确率"]),
    },
    "noise": {
        "summary": (
            "Layer (type)     Output Shape     Param #\nconv_1 (Conv2D)  (None, 26, 32)   320\n"
            "conv_2 (Conv2D)  (None, 24, 64)   18496\ndense_1 (Dense)  (None, 10)       650\n"
            "Total params: 19,466",
            "top",
        ),
        "shards": (
            "\n".join(f"Loading shard {n}/6: {n * 7919 % 1000} files" for n in range(1, 7)),
            "top",
        ),
        "deprecation": ("lib/optim.py:131: UserWarning: verbose is deprecated in 2.2", "sometimes"),
        "skipped": ("Skipping corrupt image data/{x}/{y}.jpg", "sometimes"),
        "checkpoint": ("Saving checkpoint to out/checkpoint-{s}", "after validation"),
        "improved": ("New best score {v}! Saving the model", "after validation"),
        "translation": ("SRC: room {x} costs {y} euros\nHYP: {w} paid {y}", "after validation"),
        "blank": ("\n" + "=" * 40 + "\n", "after validation"),
        "progress": ("{p:3}%|###       | {s}/{S} [00:07<00:21, 9.87it/s]", "always"),
    },
    "settings": {
        "dict": "{{'lr': {lr}, 'seed': {seed}, 'width': 64}}",
        "json": 'Config:\n{{\n  "lr": {lr},\n  "seed": {seed},\n  "width": 64\n}}',
        "nested": "model:\n  width: 64\noptim:\n  lr: {lr}\nseed: {seed}",
        "command": "python train.py --lr {lr} --seed {seed} --width 64",
        "dots": "--- arguments ---\n  lr ........ {lr}\n  seed ...... {seed}\n  width ..... 64",
        "boxed": "+-------+------+\n| lr    | {lr} |\n| seed  | {seed}    |\n+-------+------+",
        "upper": "LR = {lr}\nSEED = {seed}\nWIDTH = 64",
        "sentence": "Training with learning rate: {lr}, seed: {seed}, width: 64",
    },
    "base": {"zero": 0},
    "number": {
        "shortest": "{}",
        "scientific": "{:.4e}",
        "tensor": "tensor({:.4f}, device='cuda:0')",
        "percent": "{:.4f}",  # Shares are printed as 87.31%.
        "average": "{:.4f}",  # The epoch's running mean follows, in brackets.
    },
    "case": {"upper": str.upper, "title": str.title},
    "extra": {  # Further pairs of a training line, which may be charts but need not be.
        "lr": {"lr": "{lr:.2e}"},
        "timing": {"time": "0.{z:02}s", "eta": "0:{left:02}:00"},
        "speed": {"samples/s": "18{z:02}.5", "mem": "7012MB"},
    },
    "rank": {
        "torchrun": "[rank{r}]:",
        "default": "[default{r}]:",
        "srun": "{r}: ",
        "gpu": "[GPU {r}] ",
        "mpi": "[1,{r}]<stdout>:",
    },
}

WIDE = {factor: {**ways, **_MORE.get(factor, {})} for factor, ways in {**USUAL, **FIXED}.items()}

KEYED_COUNTERS = {
    "epoch-step-keys": "epoch={e} step={s}",
    "global-step-key": "global_step={s}",
    "timesteps-key": "total_timesteps={s}",
    "epoch-batch-keys": "epoch={e} batch={b}",
    "epoch-key": "epoch={e}",
}
BAR_COUNTERS = {"bar-epoch": "Epoch {e}", "bar-epoch-of": "Training [{e}/{E}]"}
COUNTERS = {**WIDE["counter"], **KEYED_COUNTERS, **BAR_COUNTERS}

TRACEBACK = (
    "Traceback (most recent call last):\n"
    '  File "train.py", line 88, in <module>\n'
    "RuntimeError: out of memory"
)
