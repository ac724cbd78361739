"""Which hparams and which parts of a text are secrets."""

import pytest

from tb_multiformat.model.secrets import MASK, SecretNames, mask_secrets, mask_text
from tests.support.logs import read, said, write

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
    assert mask_secrets(SECRET | HARMLESS) == dict.fromkeys(SECRET, MASK) | HARMLESS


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
    assert mask_text(text.format("p@ss1")) == text.format(MASK)


def test_a_token_in_place_of_a_url_s_user():
    url = "git+https://{}@host/me/repo"
    assert mask_text(url.format(SECRET["comet_key"])) == url.format(MASK)
    assert mask_text(url.format("git")) == url.format("git")


def test_a_secret_that_another_value_was_built_from():
    masked = mask_secrets({"db.password": "hunter2!x", "login": "me/hunter2!x"})
    assert masked == {"db.password": MASK, "login": f"me/{MASK}"}


def test_a_notice_quotes_no_secret(tmp_path):
    write(tmp_path, {"log.csv": "step,loss\n1,0.5\n", "config.yaml": "password: 1234,5678\n"})
    assert "5678" not in said(read(tmp_path))


def test_the_settings_add_and_remove_names():
    names = SecretNames(mask=("dsn",), unmask=("cache_*",))
    masked = mask_secrets({"db.dsn": "x", "cache_secret": "y", "command": "dsn=x"}, names)
    assert masked == {"db.dsn": MASK, "cache_secret": "y", "command": f"dsn={MASK}"}
