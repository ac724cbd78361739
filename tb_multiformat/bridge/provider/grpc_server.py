"""A `DataProvider` behind TensorBoard's own gRPC protocol, for `--grpc_data_provider`."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from tensorboard import errors
from tensorboard.compat.proto import summary_pb2
from tensorboard.data import provider
from tensorboard.data.proto import data_provider_pb2 as messages
from tensorboard.data.proto import data_provider_pb2_grpc as service
from tensorboard.util import tensor_util

_WORKERS = 16
_BLOB_CHUNK_BYTES = 1 << 20
_LARGEST_REQUEST_BYTES = 256 << 20
_SERVICE = b"tensorboard.data.TensorBoardDataProvider"
_CODES = {
    errors.InvalidArgumentError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.PermissionDeniedError: grpc.StatusCode.PERMISSION_DENIED,
}


@contextlib.contextmanager
def _errors_as_codes(call: Any) -> Iterator[None]:
    try:
        yield
    except tuple(_CODES) as error:
        call.abort(_CODES[type(error)], str(error))


class _Servicer(service.TensorBoardDataProviderServicer):
    """Answers TensorBoard's gRPC data protocol from a `DataProvider`."""

    def __init__(self, data: provider.DataProvider) -> None:
        self._data = data

    def GetExperiment(self, request: Any, call: Any) -> Any:
        found = self._data.experiment_metadata(None, experiment_id=request.experiment_id)
        return messages.GetExperimentResponse(data_location=found.data_location)

    def ListPlugins(self, request: Any, call: Any) -> Any:
        names = self._data.list_plugins(None, experiment_id=request.experiment_id)
        return messages.ListPluginsResponse(plugins=[messages.Plugin(name=name) for name in names])

    def ListRuns(self, request: Any, call: Any) -> Any:
        runs = self._data.list_runs(None, experiment_id=request.experiment_id)
        return messages.ListRunsResponse(
            runs=[messages.Run(name=run.run_name, start_time=run.start_time) for run in runs]
        )

    def ListScalars(self, request: Any, call: Any) -> Any:
        describe = _describer(request, summary_pb2.DATA_CLASS_SCALAR)
        return _answer(
            self._data.list_scalars, request, call, messages.ListScalarsResponse(), describe
        )

    def ListTensors(self, request: Any, call: Any) -> Any:
        describe = _describer(request, summary_pb2.DATA_CLASS_TENSOR)
        return _answer(
            self._data.list_tensors, request, call, messages.ListTensorsResponse(), describe
        )

    def ListBlobSequences(self, request: Any, call: Any) -> Any:
        describe = _describer(request, summary_pb2.DATA_CLASS_BLOB_SEQUENCE)
        response = messages.ListBlobSequencesResponse()
        return _answer(self._data.list_blob_sequences, request, call, response, describe)

    def ReadScalars(self, request: Any, call: Any) -> Any:
        def read(ctx: Any, *, downsample: int, **query: Any) -> Any:
            if downsample != 1:
                return self._data.read_scalars(ctx, downsample=downsample, **query)
            lasts = self._data.read_last_scalars(ctx, **query)  # The protocol has no call for it.
            return {run: {tag: [last] for tag, last in tags.items()} for run, tags in lasts.items()}

        return _answer(read, request, call, messages.ReadScalarsResponse(), _add_scalars)

    def ReadTensors(self, request: Any, call: Any) -> Any:
        response = messages.ReadTensorsResponse()
        return _answer(self._data.read_tensors, request, call, response, _add_tensors)

    def ReadBlobSequences(self, request: Any, call: Any) -> Any:
        response = messages.ReadBlobSequencesResponse()
        return _answer(self._data.read_blob_sequences, request, call, response, _add_blobs)

    def ReadBlob(self, request: Any, call: Any) -> Iterator[Any]:
        with _errors_as_codes(call):
            blob = self._data.read_blob(None, blob_key=request.blob_key)
        for start in range(0, len(blob), _BLOB_CHUNK_BYTES):
            yield messages.ReadBlobResponse(data=blob[start : start + _BLOB_CHUNK_BYTES])


Fill = Callable[[Any, Any], None]


def _answer(method: Callable[..., Any], request: Any, call: Any, response: Any, fill: Fill) -> Any:
    chosen = request.run_tag_filter
    query = {
        "experiment_id": request.experiment_id,
        "plugin_name": request.plugin_filter.plugin_name,
        "run_tag_filter": provider.RunTagFilter(
            list(chosen.runs.names) if chosen.HasField("runs") else None,
            list(chosen.tags.names) if chosen.HasField("tags") else None,
        ),
    }
    if hasattr(request, "downsample"):
        query["downsample"] = max(request.downsample.num_points, 0)
    with _errors_as_codes(call):
        found = method(None, **query)
    for run, tags in found.items():
        entry = response.runs.add(run_name=run)
        for tag, value in tags.items():
            fill(entry.tags.add(tag_name=tag), value)
    return response


def _describer(request: Any, data_class: int) -> Fill:
    def describe(entry: Any, series: Any) -> None:
        metadata = entry.metadata
        metadata.max_step, metadata.max_wall_time = series.max_step or 0, series.max_wall_time or 0
        if data_class == summary_pb2.DATA_CLASS_BLOB_SEQUENCE:
            metadata.max_length = series.max_length or 0
        summary = metadata.summary_metadata
        summary.data_class, summary.display_name = data_class, series.display_name
        summary.summary_description = series.description
        summary.plugin_data.plugin_name = request.plugin_filter.plugin_name
        summary.plugin_data.content = series.plugin_content

    return describe


def _add_times(entry: Any, data: list[Any]) -> None:
    entry.data.step.extend(datum.step for datum in data)
    entry.data.wall_time.extend(datum.wall_time for datum in data)


def _add_scalars(entry: Any, data: list[Any]) -> None:
    _add_times(entry, data)
    entry.data.value.extend(datum.value for datum in data)


def _add_tensors(entry: Any, data: list[Any]) -> None:
    _add_times(entry, data)
    entry.data.value.extend(tensor_util.make_tensor_proto(datum.numpy) for datum in data)


def _add_blobs(entry: Any, data: list[Any]) -> None:
    _add_times(entry, data)
    for datum in data:
        references = entry.data.values.add().blob_refs
        for blob in datum.values:
            references.add(blob_key=blob.blob_key, url=blob.url)


def _health() -> Any:
    """`grpc.health.v1`, as bytes. Its own package would force a newer protobuf on TensorBoard."""
    serving, unknown = b"\x08\x01", b"\x08\x03"
    ours = (b"", bytes([0x0A, len(_SERVICE)]) + _SERVICE)

    def check(request: bytes, call: Any) -> bytes:
        if request not in ours:
            call.abort(grpc.StatusCode.NOT_FOUND, "unknown service")
        return serving

    def watch(request: bytes, call: Any) -> Iterator[bytes]:
        ended = threading.Event()
        if call.add_callback(ended.set):
            yield serving if request in ours else unknown
            ended.wait()

    methods = {
        "Check": grpc.unary_unary_rpc_method_handler(check),
        "Watch": grpc.unary_stream_rpc_method_handler(watch),
    }
    return grpc.method_handlers_generic_handler("grpc.health.v1.Health", methods)


def start_server(
    data: provider.DataProvider, address: str, tls: tuple[bytes, bytes] | None
) -> tuple[Any, int]:
    """The running server and its port. `tls` is a private key and its certificate chain."""
    options = [
        ("grpc.so_reuseport", 0),
        ("grpc.max_receive_message_length", _LARGEST_REQUEST_BYTES),
    ]
    server = grpc.server(ThreadPoolExecutor(_WORKERS), [_health()], options=options)
    service.add_TensorBoardDataProviderServicer_to_server(_Servicer(data), server)
    if tls:
        port = server.add_secure_port(address, grpc.ssl_server_credentials([tls]))
    else:
        port = server.add_insecure_port(address)
    server.start()
    return server, port
