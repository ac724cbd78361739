"""What the words of a printed line mean."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal

from tb_multiformat.tables import vocabulary

Counter = Literal["epoch", "step", "batch"]
"""A batch is a step that is expected to start over."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_COUNTERS: dict[str, Counter] = {
    **dict.fromkeys(_words("epoch ep epo epc episode round generation gen"), "epoch"),
    **dict.fromkeys(_words("época epoca époque epoche эпоха 轮 轮次 回合 에폭 エポック"), "epoch"),
    **dict.fromkeys(_words("step iter iteration it itr update timestep globalstep"), "step"),
    **dict.fromkeys(_words("шаг итерация 步 步数 迭代 迭代次数"), "step"),
    **dict.fromkeys(_words("batch minibatch 批次"), "batch"),
}
_NOT_THE_COUNTER = _words(
    "best max min per start warmup every avg mean average ms s sec time size micro save log decay"
)
_INDEX_WORDS = _words("idx index id no num number count in out")
_HELD_OUT = vocabulary.HELD_OUT_SPLITS | _words(
    "validate validating evaluate evaluating evaluation testing vali 验证 验证集 测试 测试集"
)
_TRAINING = vocabulary.TRAINING_SPLITS | _words("trn 训练 训练集")
_SCORES = vocabulary.METRICS | vocabulary.LOWER_IS_BETTER | vocabulary.HIGHER_IS_BETTER
_SCORES |= _words("score cost objective elbo kl bpc bpb ndcg mrr prec ap aucpr rew")
_PLAIN_SCORE = r"loss|accura|reward|损失|准确率|奖励|손실|損失|потер|точност|p[eé]rd[ia]|verlust"
_NOT_A_SCORE = _words("weight scale coef time runtime best lambda threshold factor type fn packet")

SPLIT_WORDS = _TRAINING | _HELD_OUT
LABELS = _words("fold seed trial run")
LINKS = _words("is was of at on in for after the a an to from with by and are th")
"""Words that tie a name to its number, or a sentence together, and name nothing."""
TIME_UNITS = _words("s sec secs second seconds ms us µs m min mins minutes h hours 秒")
UNITS = TIME_UNITS | _words("k b g kb mb gb mib gib db")

HINT = re.compile(
    "|".join([_PLAIN_SCORE, "epoch|episode|step|iter|train|轮|эпох|[eé]po[cq]"])
    + r"|(?<![a-z])(?:acc|val|auc|f1|mse|rmse|mae|ppl|psnr|bleu|ep|round|gen|generation)(?![a-z])"
)
"""Every log has one of these beside a number, in lower case. It spares a closer look at others."""


def _parts(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())


@lru_cache(maxsize=4096)
def counter_named(name: str, *, may_be_plural: bool = False) -> Counter | None:
    """`steps: 200` is more often a length or a setting than a counter."""
    *before, last = _parts(name) or [""]
    if before and last in _INDEX_WORDS and (last not in LINKS or "_" in name):
        *before, last = before
    if before and before[-1] in _NOT_THE_COUNTER:
        return None
    if vocabulary.counter_of(name) == "total_timesteps" or (may_be_plural and last.endswith("s")):
        last = last[:-1]
    return _COUNTERS.get(last)


@lru_cache(maxsize=4096)
def is_score(name: str) -> bool:
    if name.endswith(")") and name[:-1].rpartition("(")[2].lower() in TIME_UNITS:  # `cost (s)`
        return False
    words = vocabulary.words_of(name)
    return not words & _NOT_A_SCORE and (bool(words & _SCORES) or is_plain_score(name))


@lru_cache(maxsize=4096)
def is_plain_score(name: str) -> bool:
    """A word that hardly any log but a training log has, unlike `error` or `cost`."""
    return bool(re.search(_PLAIN_SCORE, name.lower()))


@lru_cache(maxsize=4096)
def split_in(name: str) -> str:
    """`train`, `val` or `test` if a word of the name says so, or else `""`."""
    for word in _parts(name):
        if word in _TRAINING:
            return "train"
        if word in _HELD_OUT:
            return "test" if word.startswith(("test", "测试")) else "val"
    return ""
