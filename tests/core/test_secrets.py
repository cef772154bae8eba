import pytest

from mogp.core.commands import command_line
from mogp.core.secrets import redact

KEY = "made-up-1"


@pytest.mark.parametrize(
    "template",
    [
        "train.py --wandb-key {} --lr 3",
        "train.py --hf_token={} --lr 3",
        "train.py -password '{}' --lr 3",
        "env WANDB_API_KEY={} python train.py",
        "sh -c 'export AWS_SECRET_ACCESS_KEY=\"{}\"; train'",
        "train.py logger.apiKey={} lr=3",
        "postgres://me:{}@db.example/runs",
        "https://{}@git.example/repo",
        "https://api.example/v1?user=me&access_token={}&page=2",
        '{{"db": {{"password": "{}"}}, "lr": 3}}',
        '"{{\\"token\\": \\"{}\\"}}"',
        "Namespace(api_key='{}', lr=3)",
        "Command '['train.py', '--api-key', '{}']' failed",
        "-H 'Authorization: Bearer {}' -v",
        "invalid API key: {}",
        "env LAB={} CUDA_VISIBLE_DEVICES=0,1,2,3,4 MODE=fast PYTHONPATH=/home/me/lab train",
        "https://api.example/v1?code={}&page=2",
        "curl -u me:{0} -H X-Api-Key:{0}",
        "Logging in with token {} now",
        "--start key=1,token={}",
    ],
)
def test_a_secret_is_masked_and_the_rest_is_kept(template):
    assert redact(template.format(KEY)) == template.format("***")


@pytest.mark.parametrize(
    "text",
    [
        "--start key=1,door=0.5 --ranges key=0.1:10 --require key>=0.5",
        "train.py --key {key} --max-tokens 100 --tokenizer bpe --key-file id.pem",
        "door_key:Maze-v0 monkey:train --start secret=1,pin=0.5",
        "env EFFORT={effort} WEIGHTS={speed},{effort} train",
        "--use-auth --lr 3",
        "KeyError: 'speed'",
        '{"key": 0.25, "pass": true}',
        "tcp://scheduler.example:8786 shop:Shop-v0",
    ],
)
def test_what_is_no_secret_stays(text):
    assert redact(text) == text


def test_a_secret_is_found_by_name_at_any_depth():
    given = {"size": 3, "db": [{"auth": ("me", KEY), "pin": 1234}], "args": ["--token", "a b"]}
    shown = {"size": 3, "db": [{"auth": "***", "pin": "***"}], "args": ["--token", "***"]}
    assert redact(given) == shown


def test_a_secret_without_its_name_is_found_in_the_command_or_the_environment(monkeypatch):
    assert redact(f"{KEY} was refused", ["train", "--key", KEY]) == "*** was refused"
    monkeypatch.setattr("os.environ", {"MY_TOKEN": KEY, "PWD": "/home/me"})
    assert redact(f"/home/me/train {KEY}") == "/home/me/train ***"


@pytest.mark.parametrize("key", ["0123456789abcdef" * 2, "sk-" + "made-up-0" * 3])
def test_a_secret_is_found_by_its_shape(key):
    assert redact(f"login {key} now") == "login *** now"


def test_a_password_may_have_spaces():
    assert redact(["env", "DB_PASSWORD=two words", "train"]) == ["env", "DB_PASSWORD=***", "train"]
    assert redact("env 'DB_PASSWORD=two words' train") == "env 'DB_PASSWORD=***' train"
    assert redact("sh -c 'DB_PASSWORD=one train {seed}'") == "sh -c 'DB_PASSWORD=*** train {seed}'"


def test_a_command_that_is_shown_has_no_secret():
    shown = command_line(["tune"], {"run": f"train --key {KEY} {{seed}}"})
    assert shown == "mogp tune --run 'train --key *** {seed}'"
