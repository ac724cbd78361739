"""Masks the secrets in what event files hold as words: tags, hparams and text summaries."""

from __future__ import annotations

import copy
import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.data import provider
from tensorboard.plugins.hparams import plugin_data_pb2

from tb_multiformat.model.masking import Known, Masker, known_in_hparams
from tb_multiformat.model.run import Hparam
from tb_multiformat.model.secrets import MASK

_PLAIN_KINDS = ("number_value", "string_value", "bool_value")
_EXTENT = ("max_step", "max_wall_time", "max_length")
_ALIAS_KEY = os.urandom(16)
_blob_keys: dict[str, str] = {}
"""By their aliases."""


def tags_to_read(asked: Collection[str]) -> Collection[str] | None:
    """None, which means all, if one is masked: only all of a run's tags tell which that is."""
    return None if any(MASK in tag for tag in asked) else asked


def masked_listing(listed: Mapping[str, Any], plugin: str | None, masker: Masker) -> dict[str, Any]:
    """One run's listing. A display name often repeats its tag."""
    shown = dict(listed)
    for tag, series in listed.items():
        content, words = series.plugin_content, (series.display_name, series.description)
        if plugin == "hparams":
            content = _with_masked_metrics(masked_content(content, masker), masker)
        name, description = masked = (
            words[0] and masker.path(words[0]),
            words[1] and masker.text(words[1]),
        )
        if masked != words or content != series.plugin_content:
            shown[tag] = type(series)(
                plugin_content=content,
                description=description,
                display_name=name,
                **{key: getattr(series, key) for key in _EXTENT if hasattr(series, key)},
            )
    return shown


@lru_cache(maxsize=16384)
def _with_masked_metrics(content: bytes, masker: Masker) -> bytes:
    """An experiment names its metrics by their tags and runs, so these must be masked alike."""
    data = _parsed(content)
    if not data.experiment.metric_infos:
        return content
    for info in data.experiment.metric_infos:
        info.name.tag, info.name.group = masker.path(info.name.tag), masker.path(info.name.group)
        info.display_name = masker.path(info.display_name)
    is_same = data == _parsed(content)
    return content if is_same else bytes(data.SerializeToString(deterministic=True))


@lru_cache(maxsize=16384)
def masked_content(content: bytes, masker: Masker) -> bytes:
    """An HParams tag's content: the same bytes, unless it holds a secret."""
    original = _parsed(content)
    data, masker = copy.deepcopy(original), masker.knowing(_known(original, masker))
    for name, value in _values(data):
        plain = _plain(value)
        if plain is not None and isinstance(shown := masker.hparam(name, plain)[1], str):
            value.string_value = shown
    if data.HasField("session_start_info"):
        start = data.session_start_info
        if (group := masker.path(start.group_name)) != start.group_name:
            # Sessions of one name share a row, and their metrics are averaged.
            start.group_name = f"{group} ({_alias(start.group_name)[:6]})"
        for field in ("model_uri", "monitor_url"):
            setattr(start, field, masker.path(getattr(start, field)))
    return content if data == original else bytes(data.SerializeToString(deterministic=True))


def masked_texts(
    read: Mapping[str, list[Any]], hparam_tags: Mapping[str, Any], masker: Masker
) -> dict[str, list[Any]]:
    """One run's text summaries, which may repeat the secrets of its HParams tags."""
    contents = (_parsed(series.plugin_content) for series in hparam_tags.values())
    masker = masker.knowing(known for data in contents for known in _known(data, masker))

    def cell(text: Any) -> Any:
        if not isinstance(text, bytes):
            return masker.text(text) if isinstance(text, str) else text
        return masker.text(text.decode("utf-8", "surrogateescape")).encode(
            "utf-8", "surrogateescape"
        )

    def point(datum: Any) -> Any:
        cells = [*np.asarray(datum.numpy, object).flat]
        if (shown := [*map(cell, cells)]) == cells:
            return datum
        texts = np.array(shown, object).reshape(np.shape(datum.numpy))
        return provider.TensorDatum(datum.step, datum.wall_time, texts)

    return {tag: [*map(point, points)] for tag, points in read.items()}


def with_blob_aliases(run: str, read: dict[str, list[Any]], masker: Masker) -> dict[str, list[Any]]:
    """TensorBoard's keys for images hold the run's name and the tag, in base64."""
    if all(masker.path(name) == name for name in (run, *read)):
        return read

    def alias(blob: Any) -> Any:
        _blob_keys[key := _alias(blob.blob_key)] = blob.blob_key
        return provider.BlobReference(key)

    return {
        tag: [
            provider.BlobSequenceDatum(p.step, p.wall_time, tuple(map(alias, p.values)))
            for p in points
        ]
        for tag, points in read.items()
    }


def real_blob_key(key: str) -> str:
    return _blob_keys.get(key, key)


def _alias(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16, key=_ALIAS_KEY).hexdigest()


def _parsed(content: bytes) -> Any:
    try:
        return plugin_data_pb2.HParamsPluginData.FromString(content)
    except DecodeError:  # The plugin reports it.
        return plugin_data_pb2.HParamsPluginData()


def _values(data: Any) -> Iterator[tuple[str, Any]]:
    """Each hparam's name and value in a session, and each value that an experiment declares."""
    yield from data.session_start_info.hparams.items()
    for info in data.experiment.hparam_infos:
        yield from ((info.name, value) for value in info.domain_discrete.values)


def _plain(value: Any) -> Hparam | None:
    kind = value.WhichOneof("kind")
    plain: Hparam | None = getattr(value, kind) if kind in _PLAIN_KINDS else None
    return plain


def _known(data: Any, masker: Masker) -> Iterator[Known]:
    for name, value in _values(data):
        if (plain := _plain(value)) is not None:
            yield from known_in_hparams({name: plain}, masker.names)
