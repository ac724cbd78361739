"""A page of the HParams table is what TensorBoard's own route would have answered."""

import json
import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard import version
from tensorboard.data import provider
from tensorboard.plugins import base_plugin
from tensorboard.plugins.hparams import api_pb2, hparams_plugin, list_session_groups
from werkzeug.test import Client

from tb_multiformat import MultiformatDataProvider
from tb_multiformat.bridge.hparams_page.routes import wrap_routes
from tb_multiformat.bridge.provider import sessions, store_provider
from tests.support.logs import append, write

STATUSES = ["STATUS_UNKNOWN", "STATUS_SUCCESS", "STATUS_FAILURE", "STATUS_RUNNING"]
METRICS = [{"tag": "loss"}, {"tag": "acc"}, {"group": "val", "tag": "loss"}]


class Table:
    """A provider of given sessions and last values, which counts the runs that it is asked for."""

    def __init__(self, rows, lasts, metrics=METRICS):
        self.tags = {name: session.encode() for name, session in rows.items()}
        if metrics is not None and rows:
            experiment = api_pb2.Experiment(metric_infos=[{"name": name} for name in metrics])
            self.tags[min(rows)][sessions.EXPERIMENT_TAG] = sessions.encode_experiment(experiment)
        self.lasts, self.asked = lasts, Counter()

    def list_tensors(self, ctx, **request):
        return {run: {t: listed(c) for t, c in tags.items()} for run, tags in self.tags.items()}

    def list_scalars(self, ctx, **request):
        return {run: dict.fromkeys(tags, listed(b"")) for run, tags in self.lasts.items()}

    def read_last_scalars(self, ctx, run_tag_filter, **request):
        wanted = run_tag_filter or provider.RunTagFilter(self.lasts, ["loss", "acc"])
        self.asked.update(wanted.runs)
        return {
            run: {t: provider.ScalarDatum(3, 1.5, v) for t, v in lasts.items() if t in wanted.tags}
            for run, lasts in self.lasts.items()
            if run in wanted.runs
        }

    def read_scalars(self, ctx, **request):
        """How TensorBoard 2.15 asks for last values."""
        lasts = self.read_last_scalars(ctx, **request)
        return {run: {tag: [last] for tag, last in tags.items()} for run, tags in lasts.items()}

    def read_hyperparameters(self, ctx, **request):
        return []


def listed(content):
    return provider.TensorTimeSeries(
        max_step=0, max_wall_time=0, plugin_content=content, description="", display_name=""
    )


def route_over(table, *, wrapped):
    context = base_plugin.TBContext(data_provider=table, plugin_name_to_instance={})
    plugin = context.plugin_name_to_instance["hparams"] = hparams_plugin.HParamsPlugin(context)
    if wrapped:
        wrap_routes(context)
    return Client(plugin.get_plugin_apps()["/session_groups"])


def outcome(client, body, method="POST"):
    where = {"data": body} if method == "POST" else {"query_string": {"request": body}}
    try:
        response = client.open("/", method=method, **where)
    except Exception as error:  # noqa: BLE001 - the plugin lets some through, and so must we
        return repr(error)
    return response.status_code, response.json if response.is_json else response.text


numbers = st.sampled_from([0.0, 0.1, 0.2, 0.3, 1.0, -1.0, math.inf, math.nan])
words = st.sampled_from(["adam", "sgd", "", "Adam"])
hparams = st.fixed_dictionaries(
    {"lr": numbers}, optional={"opt": words, "flag": st.booleans(), "mixed": numbers | words}
)
session = st.builds(
    sessions.Session,
    hparams=hparams,
    status=st.sampled_from([None, "success", "failure", "running"]),
    group=st.sampled_from(["", "", "", "g", "a"]),
)
last_values = st.dictionaries(st.sampled_from(["loss", "acc", "unlisted"]), numbers, min_size=1)


@st.composite
def tables(draw):
    names = draw(st.permutations("abcdefg"))[: draw(st.integers(2, 7))]
    runs = [run for name in names for run in (name, f"{name}/val") if draw(st.integers(0, 4))]
    metrics = draw(st.sampled_from([METRICS] * 8 + [None, METRICS + METRICS[:1]]))
    return Table({n: draw(session) for n in names}, {r: draw(last_values) for r in runs}, metrics)


def column(name, *filters):
    options = {
        "order": st.sampled_from(["ORDER_ASC", "ORDER_DESC"]),
        "missingValuesFirst": st.booleans(),
        "excludeMissingValues": st.booleans(),
        "includeInResult": st.booleans(),
    }
    parts = name, st.fixed_dictionaries({}, optional=options), st.one_of(st.just({}), *filters)
    return st.builds(lambda named, more, chosen: named | more | chosen, *parts)


def one(key, *values):
    return st.sampled_from([{key: value} for value in values])


interval = one("filterInterval", {"minValue": "-Infinity", "maxValue": 0.2}, {"maxValue": 1})
regexp = one("filterRegexp", "a", "^s", "")
discrete = one("filterDiscrete", ["adam", ""], [True], [0, 0.1, 1], [])
columns = st.one_of(
    column(one("metric", *METRICS, {"tag": "unlisted"}), interval),
    column(one("metric", *METRICS)),
    column(one("hparam", "lr", "flag", "absent"), interval, discrete),
    column(one("hparam", "opt"), regexp, discrete),
    column(one("hparam", "mixed", "lr", "opt"), interval, regexp, one("filterRegexp", "(")),
)
requests = st.fixed_dictionaries(
    {
        "allowedStatuses": st.sampled_from([STATUSES, STATUSES, STATUSES[1:], STATUSES[:2]]),
        "colParams": st.lists(columns, min_size=1, max_size=3),
        "sliceSize": st.sampled_from([100, 2, 3, 1, 0]),
        "startIndex": st.sampled_from([0, 0, 1, 2, 9, -2]),
        "aggregationType": st.sampled_from([0, 0, 0, 0, "AGGREGATION_AVG", "AGGREGATION_MAX"]),
        "aggregationMetric": st.just(METRICS[0]),
    },
    optional={"includeMetrics": st.booleans()},
)


@settings(max_examples=150, deadline=None)
@given(tables(), st.lists(requests, min_size=2, max_size=3))
def test_any_request_is_answered_as_by_tensorboard_alone(table, asked):
    ours, stock = route_over(table, wrapped=True), route_over(table, wrapped=False)
    for body in map(json.dumps, asked):
        assert outcome(ours, body) == outcome(stock, body)


@pytest.fixture
def sweep():
    rows = {f"run{i:02}": sessions.Session({"lr": i % 7}) for i in range(30)}
    return Table(rows, {name: {"loss": 1.0} for name in rows}, METRICS[:1])


BY_RATE = {"allowedStatuses": STATUSES, "sliceSize": 2}
BY_RATE["colParams"] = [{"hparam": "lr", "order": "ORDER_DESC"}]


@pytest.mark.parametrize("method", ["POST", "GET"])
def test_only_the_rows_of_the_page_are_built(sweep, method):
    _, page = outcome(route_over(sweep, wrapped=True), json.dumps(BY_RATE), method)
    assert (page["totalSize"], sorted(sweep.asked)) == (30, ["run06", "run13"])


def test_a_later_release_of_the_same_shape_still_builds_only_the_page(sweep, monkeypatch, caplog):
    monkeypatch.setattr(version, "VERSION", "2.150.0")
    _, page = outcome(route_over(sweep, wrapped=True), json.dumps(BY_RATE))
    assert (len(page["sessionGroups"]), len(sweep.asked), caplog.text) == (2, 2, "")


def test_a_handler_of_another_shape_answers_by_itself_and_the_log_says_so(
    sweep, monkeypatch, caplog
):
    class Handler(list_session_groups.Handler):
        def __init__(self, ctx, backend, experiment, request):
            super().__init__(ctx, backend, experiment, request)

    monkeypatch.setattr(list_session_groups, "Handler", Handler)
    _, page = outcome(route_over(sweep, wrapped=True), json.dumps(BY_RATE))
    assert (len(page["sessionGroups"]), len(sweep.asked)) == (2, 30)
    assert "has changed its list_session_groups.Handler" in caplog.text


@pytest.mark.parametrize("body", ["", "{", '{"unknown": 1}', '{"colParams": [{}]}', b"\xff"])
def test_a_bad_request_gets_tensorboard_s_own_error(sweep, body):
    ours, stock = route_over(sweep, wrapped=True), route_over(sweep, wrapped=False)
    assert outcome(ours, body) == outcome(stock, body)


@pytest.mark.parametrize(
    ("file", "more", "rebuilds"),
    [
        ("a/log.jsonl", '{"step": 2, "loss": 1}\n', 0),
        ("a/checkpoint.pt", "", 0),
        ("a/log.jsonl", '{"step": 2, "loss": 1, "acc": 1}\n', 1),
        ("a/hparams.yaml", "\nflag: true", 1),
        ("c/log.jsonl", '{"step": 2, "loss": 1}\n', 1),
    ],
)
def test_the_table_is_rebuilt_only_for_more_than_new_points(
    logs, monkeypatch, file, more, rebuilds
):
    def table(data):
        found = data.reload().list_tensors(None, experiment_id="", plugin_name="hparams")
        return {(run, tag): s.plugin_content for run in found for tag, s in found[run].items()}

    for run in "ab":
        write(logs / run, {"log.jsonl": '{"step": 1, "loss": 2}\n', "hparams.yaml": "flag: 1"})
    table(kept := MultiformatDataProvider(logs))
    (logs / file).parent.mkdir(exist_ok=True)
    append(logs / file, more)
    fresh, built, build = table(MultiformatDataProvider(logs)), [], store_provider.build_table
    monkeypatch.setattr(store_provider, "build_table", lambda *a: built.append(1) or build(*a))
    assert (table(kept), len(built)) == (fresh, rebuilds)
