"""Which hparams and which parts of a text are secrets."""

import logging

import pytest

from tb_multiformat.model.masking import Known, Masker
from tb_multiformat.model.secrets import MASK, SecretNames
from tests.support.logs import points, read, said, store_of, write

SECRET = {
    "api_key": "abc",
    "wandb.apiKey": "abc",
    "OPENAI_API_KEY": "abc",
    "db.password": 123456,
    "aws_secret_access_key": "abc",
    "client-secret": "abc",
    "hub_token": "abc",
    "token": "abc",
    "secrets.openai": "abc",
    "comet_key": "A1b2C3d4E5f6G7h8I9j0K1l2",
    "huggingface_token": "hf_" + "qWeRtzUiOpAsDfGhJk" * 2,
    "azure_key": "123e4567-e89b-12d3-a456-426614174000",
    "api_key_openai": "ab_cd-E1f2_ghIj-klmn3_4opQrs",
    "db.pass": "abc",
    "mysql_pwd": "abc",
    "api.key": "abc",
}
HARMLESS = {
    "max_new_tokens": 64,
    "eos_token": "<|endoftext|>",
    "pad_token_id": 0,
    "tokenizer": "gpt2",
    "use_auth_token": True,
    "lambda_secret": 0.75,
    "num_secrets": 32,
    "bot_token": "<|bot|>",
    "pwd": "/home/me",
    "first_pass": "greedy",
    "secret_size": 100,
    "sort_key": "length",
    "password_file": "/run/password",
    "url": "https://host:8080/a@b",
}


def test_secrets_are_told_by_name_and_value():
    assert Masker().hparams(SECRET | HARMLESS) == dict.fromkeys(SECRET, MASK) | HARMLESS


@pytest.mark.parametrize(
    "text",
    [
        "fit.py --api-key {} --lr 0.1",
        "lr=0.1 hf_token={} eos_token=</s>",
        '[{{"name": "wandb", "api_key": "{}"}}]',
        "password: '{}'\nlr: 0.1",
        "mysql://root:{}@db:3306/runs",
        "snowflake://me@example.org:{}@account/db",
        '["fit.py", "--api-key", "{}", "--lr", "0.1"]',
        "Server=db;Uid=me;Pwd={};",
        "redis://:{}@cache",
        "https://host/x?access_token={}&page=2",
    ],
)
def test_a_secret_within_a_text(text):
    assert Masker().text(text.format("p@ss1")) == text.format(MASK)


def test_a_token_in_place_of_a_url_s_user():
    url = "git+https://{}@host/me/repo"
    assert Masker().text(url.format(SECRET["comet_key"])) == url.format(MASK)
    assert Masker().text(url.format("git")) == url.format("git")


def test_a_secret_that_another_value_was_built_from():
    masked = Masker().hparams({"db.password": "hunter2!x", "login": "me/hunter2!x"})
    assert masked == {"db.password": MASK, "login": f"me/{MASK}"}


def test_a_notice_quotes_no_secret(tmp_path):
    write(tmp_path, {"log.csv": "step,loss\n1,0.5\n", "config.yaml": "password: 1234,5678\n"})
    assert "5678" not in said(read(tmp_path))


def test_the_settings_add_and_remove_names():
    names = SecretNames(mask=("dsn",), unmask=("cache_*",))
    masked = Masker(names).hparams({"db.dsn": "x", "cache_secret": "y", "command": "dsn=x"})
    assert masked == {"db.dsn": MASK, "cache_secret": "y", "command": f"dsn={MASK}"}


RANDOM = "Zq8Lm3Vx7Rt2Wk9Bn4Hs6Jd1Fg5Pc0Ya"
LOG = "step,loss\n1,0.5\n2,0.4\n"


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://me:{}@db/runs",
        "https://host/a.tar?X-Amz-Expires=60&X-Amz-Signature={}&v=1",
        "https://host/a.pt?sv=2024&sig={}",
        "curl -H 'authorization: {}' host",
        "Invalid header value b'bearer {}\\n'",
        "curl -u me:{} https://host/",
        "['curl', '--user', 'me:{}']",
        "sshpass -p {} ssh host",
        "fit.py --hf_token \\\n  {}",
        "os.environ['DB_PASSWORD'] = '{}'",
        '"{{\\"api_key\\": \\"{}\\"}}"',
        '{{"api_key": "{}',
        "password: !!int {}",
        "|lr|0.1|\n|api_key|{}|",
        "**Password**: {}",
        "api_key={0} was sent, and {0} was refused",
    ],
)
def test_a_secret_that_its_place_gives_away(text):
    assert Masker().text(text.format("ab3/Cd+9xyz")) == text.format(MASK)


@pytest.mark.parametrize("prefix", ["hf_", "ghp_", "sk-", "sk-proj-", "glpat-", "xoxb-1-", "AIza"])
@pytest.mark.parametrize("text", ["{}", "signed in with {}.", "b'x\\n{}'", "\x1b[1m{}"])
def test_a_token_is_told_by_its_prefix(prefix, text):
    assert Masker().text(text.format(prefix + RANDOM)) == text.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "https://host:8443/models/resnet@v2",
        "docker://team/image:1.2@sha256:0a1b",
        "docker run -u 1000:1000 image",
        "sk-learn-baseline-resnet50-lr3e4-bs32",
        "hf_transformers_with_flash_attention_2",
        "task-" + "0123456789abcdef" * 2,
        "a Bearer token is missing, use bearer authentication",
        "next token: cat",
        "|token|count|",
        "pass=2",
    ],
)
def test_what_only_resembles_a_secret_is_kept(text):
    assert (Masker().text(text), Masker().path(text)) == (text, text)


def test_a_known_secret_is_masked_when_escaped_or_cut_short():
    masker = Masker(known=[Known("my p@ss/word"), Known(RANDOM)])
    assert masker.text(f"my%20p%40ss%2Fword, {RANDOM[5:20].lower()}") == f"{MASK}, {MASK}"
    assert masker.line("logged in with my p@ss/") == f"logged in with {MASK}"


def test_an_ordinary_word_under_a_secrets_name_is_masked_only_there(logs):
    config = "token: wordpiece\nmodel: wordpiece\ncredentials: {region: us-east-1}\nzone: us-east-1"
    runs = read(write(logs, {"wordpiece/log.csv": LOG, "wordpiece/config.yaml": config})).runs
    assert runs["wordpiece"].hparams == {
        "token": MASK,
        "credentials.region": MASK,
        "model": "wordpiece",
        "zone": "us-east-1",
    }


def test_a_secret_is_masked_in_other_runs_for_as_long_as_it_is_known(logs):
    store = store_of(write(logs, {"a/log.csv": LOG, "a/config.yaml": "login: me/hunter2!x"}))
    assert store.load().runs["a"].hparams == {"login": "me/hunter2!x"}
    write(logs, {"b/log.csv": LOG, "b/config.yaml": "password: hunter2!x"})
    assert store.load().runs["a"].hparams == {"login": f"me/{MASK}"}
    write(logs, {"tb-multiformat.toml": 'unmask = ["password"]'})
    assert store.load().runs["a"].hparams == {"login": "me/hunter2!x"}


def test_folders_that_differ_only_in_a_secret_are_numbered(logs):
    names = ["api_key=abc/train", "api_key=abc/val", "api_key=xyz/train", "api_key=abc_lr=1"]
    names.append("db=mysql:/me:hunter2@host")
    files = {f"{name}/log.csv": f"step,loss\n1,9\n2,{n}\n" for n, name in enumerate(names)}
    found = points(read(write(logs, files)))
    assert {name: tags["loss"][-1][1] for name, tags in found.items()} == {
        "api_key=*** (1)/train": 0,
        "api_key=*** (1)/val": 1,
        "api_key=*** (2)/train": 2,
        "api_key=***_lr=1": 3,
        "db=mysql:/me:***@host": 4,
    }


def test_the_log_masks_its_messages_and_tracebacks(logs, caplog):
    store = store_of(write(logs, {"log.csv": LOG, "config.yaml": "password: hunter2!x"}))
    store.load()
    error = OSError("sftp://me:tiger9@host refused hunter2!x")
    logging.getLogger("tb_multiformat").error("%s failed", "hunter2!x", exc_info=error)
    assert f"{MASK} failed\nOSError: sftp://me:{MASK}@host refused {MASK}" in caplog.text
