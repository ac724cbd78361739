"""No route of TensorBoard's or ours, no command and no function of the API gives out a secret."""

import base64
import json
import random
import string
import urllib.error
import urllib.parse

import pytest
from tensorboard import default, program
from tensorboard.backend import application
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins import base_plugin
from tensorboard.plugins.hparams import summary_v2 as hp
from tensorboard.plugins.text.summary_v2 import text_pb

import tb_multiformat
from tb_multiformat import cli
from tb_multiformat.bridge.compare.tab import CompareTab
from tb_multiformat.bridge.sources.tab import SourcesTab
from tb_multiformat.plugin_event_multiplexer import EventMultiplexer
from tests.bridge.test_grpc import server
from tests.support.events import PNG, as_file, point, write_events, write_launches
from tests.support.logs import command, write
from tools.board import Board

LOG = "step,val_loss\n1,0.9\n2,0.7\n3,0.6\n"
PRINTED = "".join(f"epoch {n} loss: {1 / n:.3f}\n" for n in range(1, 7))
FAILED = PRINTED + 'Traceback (most recent call last):\n  File "train.py", line 88\n'
TYPED = "@@-42"
"""Each job's `@@` becomes random letters. Only a secret's name gives this one away."""
TOKEN = "hf_@@@@@@"
JOBS = {
    "url": {"log.csv": LOG, "config.yaml": f"lr: 1\ndb: mysql://me:{TYPED}@host/x"},
    "known": {"config.yaml": f"password: {TYPED}", "train.log": f"{FAILED}OSError: me/{TYPED}\n"},
    "printed": {"train.log": f"Namespace(lr=1, api_key='{TYPED}')\n{FAILED}OSError: {TYPED}\n"},
    "exported": {"train.log": f"+ export DB_PASSWORD={TYPED}\n{FAILED}OSError: {TYPED}\n"},
    "spare": {"log.csv": LOG, "train.log": f"Namespace(lr=1, api_key='{TYPED}')\n{PRINTED}"},
    "notes": {"log.csv": LOG, "config.yaml": f"api_key: {TYPED}", "notes.md": f"Use {TYPED}"},
    "broken": {"log.csv": LOG, "config.yaml": f"password: !!int {TYPED}\n"},
    "unclosed": {"log.csv": LOG, "config.yaml": f"lr: 1\npassword: [{TYPED}\n"},
    "ragged": {"log.csv": f"step,loss,api_key\n1,3,a\n2,2,a\n{TYPED},3,1,x,y\n4,1,a\n"},
    "stray": {"log.csv": f"{LOG}signed in with {TOKEN}\n4,0.5\n"},
    "shape": {"train.log": PRINTED.replace("\n", f" pushed with {TOKEN}\n")},
    "folder": {f"api_key={TYPED},lr={lr}/log.csv": LOG + "4,x,y\n" for lr in (1, 2)},
    "file": {f"{TOKEN}.csv": LOG, "other.csv": LOG, f"{TOKEN}_loss.png": "x", f"{TOKEN}.pt": ""},
    "column": {"log.csv": LOG.replace("step,", f"step,{TOKEN}_")},
}


def made_up(job):
    return "".join(random.Random(job).choices(string.ascii_lowercase, k=12))


def leaks(answers):
    secrets = {
        job: made_up(job)[1:11] for job in [*JOBS, "events", "events folder", "events tag", "told"]
    }
    return [
        (job, place)
        for place, text in answers.items()
        for job, secret in secrets.items()
        if secret in text.lower()
    ]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    top = tmp_path_factory.mktemp("study")
    for job, files in JOBS.items():
        own = made_up(job)
        write(top / job, {n.replace("@@", own): t.replace("@@", own) for n, t in files.items()})
    write_event_files(top)
    told = f"{made_up('told')}-42"  # Only the hparams of an event file give it away.
    write_events(top / "told/tb", {"step": [1], "reward": [1]}, {"db_password": told})
    files = {
        "train.log": f"as {told}\n{FAILED}OSError: you/{told}\n",
        f"{told}/log.csv": LOG + f"{told}\n4,0.5\n",
    }
    write(top / "told", files)
    return top


def write_event_files(top):
    secret = f"{made_up('events')}-42"
    declared = hp.hparams_config_pb(
        [hp.HParam("api_key", hp.Discrete([secret])), hp.HParam("lr")],
        [hp.Metric("loss"), hp.Metric(f"val_loss/{secret}")],
    )
    token = TOKEN.replace("@@", made_up("events tag"))
    picture = {"tag": token, "image": {"height": 1, "width": 1, "encoded_image_string": PNG}}
    write_events(
        top / f"events/password={made_up('events folder')}",
        {"step": [1], "loss": [1], f"val_loss/{secret}": [2], f"{token}a": [3], f"{token}b": [4]},
        {"lr": 3, "api_key": secret},
        media=True,
        summaries=[
            declared,
            text_pb("command", f"signed in with {secret}"),
            text_pb(f"for {secret}", "x", f"by {secret}"),
            Summary(value=[picture]),
        ],
    )
    write_events(top / f"events/{secret}", {"step": [1], "loss": [5]})


def every_route():
    """Those of each plugin that TensorBoard comes with, and ours."""
    stock = program.TensorBoard(plugins=default.get_static_plugins())
    stock.configure(["tensorboard", "--logdir=none"])
    context = base_plugin.TBContext(flags=stock.flags, plugin_name_to_instance={})
    for each in default.get_static_plugins():
        plugin = application.make_plugin_loader(each).load(context)
        prefix = "" if plugin.plugin_name == "core" else f"/data/plugin/{plugin.plugin_name}"
        routes = (prefix + route for route in plugin.get_plugin_apps())
        yield from (route for route in routes if route.startswith("/data/"))
    for tab in (SourcesTab(None, None), CompareTab(None, None)):
        routes = (route for route in tab.get_plugin_apps() if route != "/plotly.js")
        yield from (f"/data/plugin/{tab.plugin_name}{route}" for route in routes)
    yield "/data/plugins_listing"


def crawl(board):
    """Each route's answers to no query, to each run and tag, and to each link of Sources."""
    answers = {}

    def ask(route, query="", body=None):
        try:
            answer = board.fetch(f"{route}?{query}", body)
        except urllib.error.HTTPError as error:
            answer = error.read()
        answers[route] = answers.get(route, "") + answer.decode("utf-8", "replace")
        return answer

    table = {
        "request": json.dumps({"allowedStatuses": [0, 1, 2, 3], "sliceSize": 99}),
        "format": "csv",
        "columnsVisibility": json.dumps([True] * 99),
    }
    texts = board.get("/data/plugin/text/tags")
    for route in every_route():
        ask(route)
        ask(route, urllib.parse.urlencode(table))
        listed = texts if "/text/" in route else board.tags() if "/scalars/" in route else {}
        for run, tags in listed.items():
            for tag in tags:
                ask(route, urllib.parse.urlencode({"run": run, "tag": tag}))
    pending = [""] if "runs" in answers["/data/plugin/multiformat/sources"][:99] else []
    while pending:
        found = json.loads(ask("/data/plugin/multiformat/file", f"path={pending.pop()}"))
        assert found["state"] != "missing"
        pending += [entry["place"]["within"] for entry in found.get("entries", ())]
    compare = "/data/plugin/multiformat_compare"
    if '"metrics"' in answers[f"{compare}/outline"]:
        outline = json.loads(ask(f"{compare}/outline"))
        tags = [metric["name"] for metric in outline["metrics"]]
        for key in ["", "wrong", *dict(outline["hparams"])]:
            view = {"tags": tags, "color": key, "facet": key, "seeds": True}
            for route in ("chart", "table", "csv", "commands"):
                ask(f"{compare}/{route}", body=json.dumps(view).encode())
    answers["HParams"] = json.dumps([board.experiment(), board.session_groups()])
    return answers | {"terminal": board.output()}


def wait_for_all(board):
    assert board.wait(
        lambda: {run.partition("/")[0] for run in board.tags()} == {*JOBS, "events", "told"}
    )


def test_no_route_serves_a_secret(study):
    with Board(f"--logdir={study}") as board:
        wait_for_all(board)
        answers = crawl(board)
        assert board.series("events/password=***", "loss") == [(1, 1)]
        guess = f"/data/plugin/multiformat/sources?filter={made_up('folder')[:5]}"
        assert board.get(guess)["runs"]["total"] == 0
    assert leaks(answers) == []
    for words in ("OSError: me/***", "OSError: you/***", "line 88", "signed in with ***"):
        assert words in answers["/data/plugin/text/text"]
    assert "folder/api_key=***,lr=2/log.csv" in answers["/data/plugin/multiformat/file"]
    for route in ("chart", "table", "csv"):
        assert "events/password=***" in answers[f"/data/plugin/multiformat_compare/{route}"]


def test_nor_does_the_grpc_server(study):
    with (
        server("--logdir", study) as address,
        Board(f"--grpc_data_provider={address}", stock=True) as board,
    ):
        wait_for_all(board)
        answers = crawl(board)
    assert leaks(answers) == []
    assert "OSError: me/***" in answers["/data/plugin/text/text"]


def test_nor_does_a_logdir_of_event_files_alone(tmp_path):
    write_event_files(tmp_path / "logs")
    with Board(f"--logdir={tmp_path / 'logs'}") as board:
        assert board.wait(lambda: board.tags() and board.get("/data/plugin/text/tags"))
        answers = crawl(board)
        assert [row["hparams"] for row in board.sessions().values()] == [
            {"api_key": "***", "lr": 3}
        ]
        shown = {"val_loss/***": 2, "*** (1)": 3, "*** (2)": 4}
        for tag, value in shown.items():
            assert board.series("events/password=***", tag) == [(1, value)]
        assert board.series("events/***", "loss") == [(1, 5)]
        assert "val_loss/***" in answers["/data/plugin/multiformat_compare/csv"]
        [image] = board.get("/data/plugin/images/images?run=events/password=***&tag=***")
        assert board.fetch(f"/data/plugin/images/individualImage?{image['query']}") == PNG
    key = urllib.parse.parse_qs(image["query"])["blob_key"][0]
    answers["key"] = base64.urlsafe_b64decode(key + "==").decode("latin-1")
    assert leaks(answers) == []


def test_event_files_whose_names_differ_only_in_a_secret_keep_their_rows(tmp_path):
    for job, loss in (("url", 1), ("known", 3)):
        write_events(tmp_path / f"api_key={made_up(job)}", {"step": [1], "loss": [loss]}, {"lr": 1})
    with Board(f"--logdir={tmp_path}") as board:
        assert board.wait(lambda: len(board.tags()) == 2)
        rows = board.session_groups()["sessionGroups"]
    assert sorted(row["metricValues"][0]["value"] for row in rows) == [1, 3]
    assert leaks({"rows": json.dumps(rows)}) == []


def test_a_secret_is_masked_once_a_long_event_file_ends_with_it(tmp_path):
    secret = f"{made_up('told')}-42"
    [file] = write_launches(tmp_path / secret, [point("loss", n, 1) for n in range(3000)])
    data = tb_multiformat.MultiformatDataProvider(tmp_path)
    assert [run.run_name for run in data.list_runs(experiment_id="")] == [secret]
    with file.open("ab") as end:
        end.write(as_file([Event(summary=hp.hparams_pb({"password": secret, "n": "x" * 999}))]))
    for each in (data, tb_multiformat.MultiformatDataProvider(tmp_path)):
        assert [run.run_name for run in each.reload().list_runs(experiment_id="")] == ["***"]


def test_nor_does_a_logdir_whose_own_path_holds_one(tmp_path):
    secret = f"{made_up('known')}-42"
    logdir = tmp_path / f"api_key={made_up('folder')}" / secret
    write(logdir, {"log.csv": LOG + "4,x,y\n", "config.yaml": f"password: {secret}"})
    with Board(f"--logdir={logdir}") as board:
        assert board.wait(board.tags)
        assert leaks(crawl(board)) == []


def test_no_command_prints_or_exports_a_secret(study, tmp_path):
    calls = [
        ["inspect", "--columns", study],
        ["inspect", "--json", study],
        ["inspect", f"{study}/api_key={made_up('folder')}/gone"],
        ["compare", study, "--all", "--csv"],
        ["diff", study, "url", "events/password=***"],
        ["export", study, "--to", tmp_path / "out"],
        ["cache", "--fill", study],
        ["report", study, "-o", tmp_path / "study.html"],
        ["plot", study, "--tag", "*", "--color", "run", "-o", tmp_path / "figure.svg"],
    ]
    # `serve` is above, and `guild` prints what Guild does.
    assert {call[0] for call in calls} | {"serve", "guild"} == set(cli._command.commands)
    done = {str(call[:2]): command(*call) for call in calls}
    assert [each.returncode for each in done.values()] == [0, 0, 2, 0, 0, 0, 0, 0, 0]
    answers = {name: each.stdout + each.stderr for name, each in done.items()}
    answers["report"] = (tmp_path / "study.html").read_text("utf-8")
    answers["figure"] = (tmp_path / "figure.svg").read_text("utf-8")
    assert all("events/password=***" in answers[each] for each in ("report", "figure"))
    for file in (tmp_path / "out").rglob("*tfevents*"):
        answers[str(file)] = f"{file} {file.read_text('latin-1')}"
    assert leaks(answers) == []


def test_the_python_api_returns_no_secret(study):
    multiplexer = EventMultiplexer().AddRunsFromDirectory(study).Reload()
    answers = {
        "read_scalars": tb_multiformat.read_scalars(study, hparams=True).to_csv(),
        "summarize": tb_multiformat.summarize(study).to_csv(),
        "multiplexer": repr([multiplexer.Runs(), multiplexer.PluginRunToTagToContent("hparams")]),
    }
    # An accumulator gives the tags of event files as TensorBoard's does.
    folder = study / f"events/password={made_up('events folder')}"
    tags = EventAccumulator(str(folder)).Reload().Tags()["tensors"]
    assert {*tags} == {*multiplexer.Runs()["events/password=***"]["tensors"]}
    for tag in sorted(tags, key=len, reverse=True):
        answers["multiplexer"] = answers["multiplexer"].replace(tag, "")
    assert leaks(answers) == []
    assert all("events/password=***" in text for text in answers.values())
