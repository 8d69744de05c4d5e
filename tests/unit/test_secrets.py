"""What is a secret, and what stands in its place."""

import hashlib
import shlex

import pytest

from csperf.model.errors import UsageError
from csperf.model.plan import Plan, StoredPlan
from csperf.model.secrets import Secrets
from csperf.system.environment import secrets_of, without_secrets
from csperf.workflows.run.restoring import with_secrets

RANDOM = hashlib.sha256(b"seed").hexdigest()[:24]


def plan(*arguments, **fields):
    return Plan(name="n", backend="cpu", arguments=arguments, **fields)


@pytest.mark.parametrize(
    "variable",
    [
        *("MYSQL_PWD=hush", "MYSQL_PWD=1234", "PGPASSWORD=hush", "DB_PASS=1234", "SSHPASS=hush"),
        *("AUTHORIZATION=Bearer hush", "GPG_PASSPHRASE=a b c", "COOKIE=id=hush", "API_TOKEN=12"),
        *("AWS_SECRET_ACCESS_KEY=hush", "SECRET_KEY_BASE=hush", "KEY=hush", "apiKey=hush"),
        *("SLACK_WEBHOOK_URL=https://example.invalid/hush", "HF_TOKEN=hush", "GITHUB_PAT=hush"),
        *("URL=https://me:hush@example.invalid", "URL=redis://:hush@example.invalid"),
        *(f"URL=https://{RANDOM}@example.invalid", "URL=https://example.invalid/?token=hush"),
        *("DSN=host=db password=hush", "JAVA_OPTS=-Xmx1g -Ddb.password=hush", f"X=ghp_{RANDOM}"),
        *("HEADER=Bearer hush", f"KEY_BYTES={RANDOM}", "DBPASS=hush", "JOIN_TOKEN=hush"),
        *("CACHE_PASSWORD=hush", "URL=https://me:$hush@example.invalid"),
    ],
)
def test_a_secret_variable_is_withheld(variable):
    name, _, value = variable.partition("=")
    assert without_secrets(plan(env={name: value})).env == {name: None}


@pytest.mark.parametrize(
    "variable",
    [
        *("KEY_BITS=8", "KEY_SIZE=1048576", "KEY=256", "PASS=2", "NUM_KEYS=1000000", "AUTH=off"),
        *("KEY_TYPE=rsa", "SORT_KEY=name", "MAX_TOKENS=512", "TOKEN_LIMIT=4096", "EOS_TOKEN=</s>"),
        *("TOKENIZERS_PARALLELISM=false", "PASSWORD_LENGTH=12", "TOKEN_FILE=token.txt"),
        *("PWD=/tmp", "GIT_AUTHOR_NAME=me", "BYPASS=all", "MONKEY=x", "PASS_PIPELINE=default<O2>"),
        *("URL=ssh://git@example.invalid/x", "URL=http://localhost:80/a@b", "API_TOKEN="),
    ],
)
def test_a_setting_is_kept(variable):
    name, _, value = variable.partition("=")
    assert without_secrets(plan(env={name: value})).env == {name: value}


@pytest.mark.parametrize(
    "command",
    [
        *("app --password=hush", "app --api-key hush", "app '--password=hush; and more'"),
        *("curl https://me:hush@example.invalid", "curl -s -u me:hush example.invalid"),
        "curl -H 'Authorization: Basic hush' example.invalid",
        """curl -d '{"password": "hush"}' example.invalid""",
        """sh -c 'API_TOKEN="hush hush" ./app; mysql -u me -phush db'""",
        *("env MYSQL_PWD=hush app", "sshpass -p hush true", "redis-benchmark -n 5 -a hush"),
        *("cc -DAPI_KEY=hush", f"app --key hush{RANDOM}", "app --db-pass hush"),
        *("openssl enc -pass pass:hush", "curl -b sid=hush example.invalid"),
        *("app '--password=hush(1'", "app '--password=$2b$hush'"),
    ],
)
def test_a_secret_in_a_command_is_withheld_and_can_be_supplied_again(command):
    given = plan(*shlex.split(command))
    saved = without_secrets(given)
    assert "hush" not in repr(saved)
    with pytest.raises(UsageError, match=r"--env (ARG|URL)_\w+=VALUE"):
        with_secrets(saved, {}, "folder")
    values = {name: value for value, name in secrets_of(given)._names.items()}
    assert with_secrets(saved, values, "folder").arguments == given.arguments


@pytest.mark.parametrize(
    "command",
    [
        *("sort --key=2,2n", "sort --key 2", "ffmpeg -pass 1", "opt --pass=instcombine"),
        *("app --key-bits 2048", "app --password-file p.txt", "app --no-password data"),
        *("python -c 'token=next(it); sorted(x, key=len)'", "sh -c 'app --token $TOKEN'"),
        *("sh -c 'curl https://me:$PASSWORD@example.invalid'", "app --key server1.pem"),
        *("git clone ssh://git@example.invalid/x", "app --max-token 5", "grep -c password file"),
        *("docker run -u 1000:1000 image", "mysql -p db", "cc -DKEY_BITS=8", "app --token-count=9"),
    ],
)
def test_an_ordinary_command_is_kept(command, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # it quotes the command, URLs and all
    given = plan(*shlex.split(command))
    assert without_secrets(given) == given.converted(StoredPlan)


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        ("Bearer hush-1234", b"token hush-1234 accepted"),
        ("postgres://me:hush@example.invalid/db", b"password 'hush' refused"),
        ("theme=dark; sid=hush-1234", b"session hush-1234"),
        ('hush"1/2', b'{"t": "hush\\"1/2"} ?t=hush%221%2F2'),
        (f"hush{RANDOM}", f"using hush{RANDOM[:10]}...".encode()),
        (f"-----BEGIN PRIVATE KEY-----\nhush{RANDOM}\n-----END", f"> hush{RANDOM}\r\n".encode()),
    ],
)
def test_output_loses_a_secret_in_its_usual_spellings(value, printed):
    assert b"hush" not in Secrets([("THE_SECRET", value)]).in_output(printed)


def test_output_loses_the_header_that_curl_makes_of_a_login():
    secrets = Secrets(commands=[["curl", "-v", "-u", "me:hush", "example.invalid"]])
    assert secrets.in_output(b"Basic bWU6aHVzaA==") == b"Basic {secret:ARG_LOGIN}=="


@pytest.mark.parametrize(
    "quoted", ["`x hush-...`", "`...hush x`", "`...sh-12-hu...`", "`hush-*-hush`"]
)
def test_a_message_loses_what_is_left_of_a_secret_that_it_has_cut(quoted):
    message = Secrets([("API_TOKEN", "hush-12-hush")]).in_message(f"line 1 is {quoted}")
    assert (message.startswith("line 1 is `"), "sh" in message) == (True, False)


def test_output_keeps_what_only_resembles_a_secret():
    inherited = {"DB_PASSWORD": "password", "SSH_AUTH_SOCK": "/tmp", "APP_KEY": "my-program"}
    secrets = Secrets([("API_TOKEN", "test"), ("DB_PASS", "1234")], inherited=inherited)
    printed = b"latest password 1234 /tmp my-program"
    assert secrets.in_output(printed + b" test") == printed + b" {secret:API_TOKEN}"


def test_a_supplied_value_is_withheld_again_whatever_it_looks_like():
    filled = with_secrets(plan("app", "{secret:CI_TOKEN}"), {"CI_TOKEN": "hush"}, "folder")
    assert filled.arguments == ("app", "hush")
    assert without_secrets(filled).arguments == ("app", "{secret:CI_TOKEN}")


def test_a_placeholder_is_not_concealed_again():
    secrets = Secrets([("API_TOKEN", "secret")])
    assert secrets.in_message(secrets.in_message("a secret")) == "a {secret:API_TOKEN}"


def test_a_secret_in_a_backend_option_is_withheld_and_can_be_supplied():
    given = plan("app", backend_options={"api_token": "hunter2-9f8e7d", "lanes": "4"})
    saved = without_secrets(given)
    ((value, name),) = ((v, n) for v, n in secrets_of(given)._names.items() if "hunter" in v)
    assert saved.backend_options == {"api_token": f"{{secret:{name}}}", "lanes": "4"}
    assert with_secrets(saved, {name: value}, "folder").backend_options == given.backend_options
