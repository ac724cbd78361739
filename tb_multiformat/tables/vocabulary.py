"""The names that people give to files and columns, and what each kind of name means."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from tb_multiformat.model import limits


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


LOG_STEMS = _words(
    "metrics log logs history progress result results summary scalars stats training "
    "training_log train_log trainer_log trainer_state wandb-history wandb-summary"
)
HPARAM_STEMS = ("hparams", "params", "flags", "args", "opt", "config")
"""Earlier ones win where two files beside a log set the same name."""
EXPORT_FOLDER = ".tb-multiformat"
SETTINGS_FILE = "tb-multiformat.toml"

COUNTERS = (
    "total_timesteps",
    "totalenvinteracts",
    "global_step",
    "current_steps",
    "step",
    "_step",
    "training_iteration",
    "iteration",
    "iter",
    "batch",
    "epoch",
)
"""The familiar names of a step, in order of preference."""
EPOCH_WORDS = _words("epoch episode round generation ep gen")
COUNTER_WORDS = EPOCH_WORDS | _words(
    "step timestep iter iteration itr it batch minibatch update tick frame kimg game cycle"
)
"""They speak for a column that rises, and for no other."""
NOT_A_COUNTER = _words("best max min mean avg average size length len per time")
AMOUNT_WORDS = _words("mem memory rss byte kb mb gb correct")
"""They may grow on every row of a log, and count none."""
SETTING_WORDS = _words(
    "size bs dropout decay wd depth width layer hidden unit neuron dim head estimator "
    "optimizer optim activation kernel model method algorithm algo arch architecture backbone "
    "experiment exp variant config dataset param params parameter warmup patience"
)
RATE_WORDS = _words("dropout decay wd warmup config param params parameter")
"""Settings that a search may draw as any fraction. Sizes and names are never that."""
SCHEDULED_WORDS = _words("lr learning momentum gamma alpha beta lambda epsilon temperature")
"""Settings that a job may also change as it goes."""
REPORT_WORDS = _words("summary report analysis comparison prediction")
LOG_WORDS = _words("log history curve progress metric stat train training val valid validation")

UNITS = _words("s sec secs seconds ms us min tokens samples images examples frames mb gb flops")

TIMESTAMPS = (
    "timestamp",
    "_timestamp",
    "time_stamp",
    "wall_time",
    "walltime",
    "datetime",
    "date_time",
    "created_at",
    "ts",
    "time",
    "date",
)
ELAPSED = ("t", "elapsed", "elapsed_time", "time_elapsed", "_runtime")

SPLIT_COLUMNS = _words("mode split phase stage")
TRAINING_SPLITS = _words("train training")
HELD_OUT_SPLITS = _words("val valid validation eval dev test")
SPLITS = TRAINING_SPLITS | HELD_OUT_SPLITS

TAG_COLUMNS = ("metric", "metric_name", "tag", "key", "name")
VALUE_COLUMNS = ("value", "metric_value")
RUN_COLUMNS = _words("run run_id run_name seed")
LABEL_COLUMNS = _words("fold rank trial client client_id worker worker_id agent agent_id")
MODEL_COLUMNS = _words("model model_name method algorithm arch architecture experiment variant")
TRIAL_COLUMNS = ("number", "name")
STATE_COLUMNS = _words("state status")
TRIAL_ID_WORDS = _words("trial trialjobid run seed fold rev")
ID_COLUMNS = _words(
    "id uid uuid guid image_id img_id sample_id example_id question_id doc_id item_id user_id "
    "sample_idx sample_index filename file_name"
)
ITEM_COLUMNS = _words("class class_id class_name category label image img question prompt")
PREDICTION_COLUMNS = _words("label target pred prediction predicted y_true y_pred")
WEIGHT_NAMES = _words("kernel bias kernel:0 bias:0 vars model_weights optimizer_weights")

METRICS = _words(
    "loss acc accuracy error reward return f1 auc precision recall map bleu ppl mse mae rmse"
)
LOWER_IS_BETTER = _words("loss error err ppl perplexity mse mae rmse mape nll wer cer fid")
HIGHER_IS_BETTER = _words(
    "acc accuracy reward return f1 auc auroc precision recall map bleu rouge iou miou dice "
    "psnr ssim r2 top1 top5"
)
NOT_A_SCORE = _words("std var variance weight scale coef count time runtime best")

_DIGEST = re.compile(r"[0-9a-f]{12,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}")
"""It may spell `f1` or `acc` by chance."""
_NEGATED = re.compile(
    r"(?i)(?<![a-z])neg(?:ative|ated)?[_ -]?(?:log[_ -]?loss|brier|r?msl?e|map?e|negative_like"
    r"|(?:(?:root|mean|median|max|squared?|abs(?:olute)?|percentage|log|poisson|gamma)[_ -]?)+"
    r"(?:error|deviance))"
)
"""An error with its sign turned, as scikit-learn scores. `neg_sample_loss` is an ordinary loss."""
_COUNTER_SPELLINGS = {name.replace("_", ""): name for name in COUNTERS if name != "_step"}


@lru_cache(maxsize=limits.COLUMNS.most)
def split_name(file: str) -> tuple[str, str]:
    """A file's stem and its lower-case suffix, less any `.gz`. `.log.json` is one suffix."""
    name = file[:-3] if file.lower().endswith(".gz") else file
    stem, suffix = posixpath.splitext(name)
    if suffix.lower() == ".json" and stem.lower().endswith(".log"):
        stem = stem[:-4]
    return stem, suffix.lower()


@lru_cache(maxsize=limits.COLUMNS.most)
def plain(name: str) -> str:
    """`Wall time` is `wall_time`."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


@lru_cache(maxsize=limits.COLUMNS.most)
def counter_of(name: str) -> str | None:
    """Which counter a column is, whatever its letter case or `group/` prefix."""
    group, _, leaf = map(plain, name.rpartition("/"))
    if re.split(r"[/_(\[]", group)[-1] in UNITS:  # `ms/step` is a rate.
        return None
    return leaf if leaf in COUNTERS else _COUNTER_SPELLINGS.get(leaf.replace("_", ""))


@lru_cache(maxsize=limits.COLUMNS.most)
def words_of(name: str) -> frozenset[str]:
    """`valLoss/mAP50` holds val, loss, map50 and map."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", _DIGEST.sub(" ", name)).lower()
    found = re.findall(r"[a-z]+[0-9]*", spaced)
    stems = [word.rstrip("0123456789") for word in found]
    singular = [re.sub(r"ies$", "y", re.sub(r"(?<=ss)es$|(?<!s)s$", "", w)) for w in stems]
    return frozenset([*found, *stems, *singular])


def is_metric(name: str) -> bool:
    return not METRICS.isdisjoint(words_of(name))


def hints_at_counter(name: str) -> bool:
    """`num_updates` does. `steps_per_second` and `best_epoch` do not."""
    words = words_of(name.partition("/max")[0])
    return bool(words & COUNTER_WORDS) and not words & NOT_A_COUNTER


def hints_at_epoch(name: str) -> bool:
    return counter_of(name) == "epoch" or (
        hints_at_counter(name) and words_of(name) & COUNTER_WORDS <= EPOCH_WORDS
    )


def names_a_setting(name: str) -> bool:
    return not SETTING_WORDS.isdisjoint(words_of(name))


def names_a_key(name: str) -> bool:
    """Whether it names the run, the trial or the sample that a row belongs to."""
    if plain(name) in ID_COLUMNS or plain(name) in LABEL_COLUMNS:
        return True
    return not hints_at_counter(name) and not TRIAL_ID_WORDS.isdisjoint(words_of(name))


@lru_cache(maxsize=limits.COLUMNS.most)
def is_unnamed(name: str) -> bool:
    return name.startswith("Unnamed: ")


def first_named(names: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The column that bears the earliest of the `wanted` names."""
    spelled = {plain(name): name for name in reversed(list(names))}
    return next((spelled[name] for name in wanted if name in spelled), None)


def suggests_log(name: str) -> bool:
    return counter_of(name) is not None or is_metric(name)


_ROLES = frozenset[str]().union(
    TIMESTAMPS, ELAPSED, SPLIT_COLUMNS, TAG_COLUMNS, VALUE_COLUMNS, RUN_COLUMNS, LABEL_COLUMNS
)


def has_role(name: str) -> bool:
    """Whether a column of this name can change how the other columns are read."""
    return counter_of(name) is not None or plain(name) in _ROLES or is_unnamed(name)


def is_held_out(name: str) -> bool:
    return not HELD_OUT_SPLITS.isdisjoint(words_of(name))


def direction_of(name: str) -> Literal["min", "max"] | None:
    """Which way a metric improves, where its name leaves no doubt."""
    words = words_of(name)
    if words & NOT_A_SCORE:
        return None
    if _NEGATED.search(name):
        return "max"
    if words & LOWER_IS_BETTER:  # A dice loss and a top-1 error both fall.
        return "min"
    return "max" if words & HIGHER_IS_BETTER else None
