"""What looks like a secret: a variable by its name and value, or a part of a command."""

import re
from collections.abc import Iterator, Sequence

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# A word of a name that ends in one of these, such as PGPASSWORD, means a secret.
_SECRET_ENDINGS = (
    *("PASSWORD", "PASSWORDS", "PASSWD", "PASSPHRASE", "PASSCODE", "SSHPASS", "STOREPASS"),
    *("SECRET", "SECRETS", "CREDENTIAL", "CREDENTIALS", "CREDS", "TOKEN", "JWT", "BEARER"),
    *("AUTHORIZATION", "AUTHORISATION", "COOKIE", "COOKIES", "SESSIONID", "WEBHOOK"),
    *("SESSID", "APIKEY", "AUTHKEY", "SECRETKEY"),
)
# These have other meanings too: a sort's key, a compiler's pass.
_AMBIGUOUS = frozenset({"KEY", "PASS", "AUTH", "PAT", "PW", "PWD", "SIG", "SIGNATURE"})
_QUALIFIERS = frozenset(
    {"API", "ACCESS", "ACCOUNT", "ADMIN", "BASIC", "CLIENT", "DB", "DEPLOY", "ENCRYPTION"}
    | {"LICENSE", "MASTER", "MYSQL", "PRIVATE", "PROXY", "SIGNING", "SSH", "USER"}
)
# A name with one of these after the secret's word, or before it, is that of a setting.
_SETTING_AFTER = frozenset(
    {"BITS", "BYTES", "SIZE", "SIZES", "LEN", "LENGTH", "WIDTH", "COUNT", "LIMIT", "BUDGET", "MAX"}
    | {"MIN", "RANGE", "SPACE", "RATE", "RATIO", "ROUNDS", "ITERATIONS", "COST", "TTL", "TIMEOUT"}
    | {"TYPE", "MODE", "METHOD", "FORMAT", "ALGORITHM", "ALGO", "DISTRIBUTION", "PATTERN", "ORDER"}
    | {"FILE", "PATH", "DIR", "JAR", "SOCK", "STDIN", "NAME", "PREFIX", "COLUMN", "FIELD"}
    | {"ENABLED", "DISABLED", "REQUIRED", "THREADS"}
)
_SETTING_BEFORE = frozenset(
    {"MAX", "MIN", "NUM", "USE", "NO", "ASK", "SKIP", "ENABLE", "DISABLE", "PER"}
)
_SETTING_PHRASE = re.compile(
    r"(?:SORT|PRIMARY|FOREIGN|PARTITION|JOIN|CACHE|PUBLIC) KEY|(?:BOS|EOS|PAD|STOP) TOKEN"
    r"|PASS PIPELINE"
)
_SWITCHES = frozenset({"0", "1", "true", "false", "yes", "no", "on", "off", "none", "auto"})

# Patterns read a command whose words each begin with NUL. A word may itself be a shell script.
_VALUE = r"""(?:(?<=\0)([^\0]+)|'([^'\0]+)'|\\?"([^"\0]+?)\\?"|([^\s\0'"&;|]+))"""
_ASSIGNMENT = rf"(?<![\w.-])(?!(?<=\0)-)(?:-D|-*+)([\w.-]++)=(?={_VALUE})"
_NAMED = (
    r"\0(?:-D|--?)([\w.-]+)=([^\0]+)",
    rf"[\s\0]--?([a-zA-Z][\w-]+)(?=[ \0]+(?!-){_VALUE})",
    _ASSIGNMENT,
    r"""[\0'"]([\w-]+)(?=: *([^\s\0'"][^\0'"\n]*)|\\?['"]: *\\?['"]([^\0'"\\]+))""",
)
_LOGIN = r"""://([^/\s\0'"]+)@"""
# By a word that must be there, which spares most commands the compiling of the pattern.
_KNOWN_FORMS = (
    ("earer ", "BEARER_TOKEN", r"\b[Bb]earer +([\w.~+/=-]{4,})"),
    (
        "curl",
        "LOGIN",
        rf"\bcurl\b(?:(?!curl )[^|;])*?[ \0](?:-[uU]|--(?:proxy-)?user)[ \0]*{_VALUE}",
    ),
    ("curl", "COOKIE", rf"\bcurl\b(?:(?!curl )[^|;])*?[ \0]-b[ \0]*(?=\W?[\w.-]+=){_VALUE}"),
    ("mysql", "PASSWORD", rf"\bmysql\w*(?:(?!mysql )[^|;])*?[ \0]-p(?!\0){_VALUE}"),
    ("pass:", "PASSWORD", rf"-pass(?:in|out)?[ \0]+pass:{_VALUE}"),
    ("sshpass", "PASSWORD", rf"\bsshpass[ \0]+-p[ \0]*{_VALUE}"),
    ("redis-", "PASSWORD", rf"\bredis-\w+(?:(?!redis-)[^|;])*?[ \0]-a[ \0]+{_VALUE}"),
    ("PRIVATE KEY", "PRIVATE_KEY", r"(-----BEGIN [A-Z ]*PRIVATE KEY-----[^\0]+?-----END[^-]*-+)"),
    ("gh", "TOKEN", r"\b(gh[pousr]_\w{20,})"),
    *(
        (start, "TOKEN", rf"(?<![\w.-])({start}(?=[\w.-]*[A-Z0-9])[\w.-]{{16,}})")
        for start in ("github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "eyJ")
    ),
    ("hf_", "TOKEN", r"\b(hf_[A-Za-z0-9]{30,})"),
    ("sk-", "TOKEN", r"(?<![\w-])(sk-[\w-]{32,})"),
)


def names_a_secret(name: str, value: str, cautious: bool = False) -> bool:
    """If `cautious`, an ambiguous name needs a random value, so that `--key=2,2n` is none."""
    if not value.strip() or value.lower() in _SWITCHES or name in ("PWD", "OLDPWD"):
        return False
    if not _has_a_secret_word(name):
        return False
    words = [part for word in _WORD.findall(name) for part in _parted(word.upper())]
    if not looks_random(value):
        words = _SETTING_PHRASE.sub("", " ".join(words)).split()
    is_small_number = value.isdecimal() and len(value) <= 5
    for at, word in enumerate(words):
        before, last = {*words[:at][-1:]}, {*words[at + 1 :][-1:]}
        if (before & _SETTING_BEFORE or last & _SETTING_AFTER) and not looks_random(value):
            continue
        if word.endswith(_SECRET_ENDINGS) and not (is_small_number and last):
            return True
        if word in _AMBIGUOUS and before & _QUALIFIERS:
            return True
        is_likely = looks_random(value) if cautious else not is_small_number
        if word in _AMBIGUOUS and (is_likely or (before and word in ("PW", "PWD"))):
            return True
    return False


def _has_a_secret_word(text: str) -> bool:
    """A quick test that most names and commands fail."""
    return any(map(text.upper().__contains__, (*_SECRET_ENDINGS, *_AMBIGUOUS)))


def _parted(word: str) -> tuple[str, ...]:
    """DBPASS is two words, and BYPASS is one."""
    for qualifier in _QUALIFIERS:
        if word.startswith(qualifier) and word[len(qualifier) :] in _AMBIGUOUS:
            return qualifier, word[len(qualifier) :]
    return (word,)


def looks_random(value: str) -> bool:
    is_one_token = re.fullmatch(r"[A-Za-z0-9][\w+/=-]{11,}", value, re.ASCII)
    return bool(is_one_token) and len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value)) >= 3


def is_ordinary(value: str) -> bool:
    """Too short, or too like a word or a number, for a match elsewhere to mean much."""
    return len(value) < 8 or (len(value) < 16 and (value.isalpha() or value.isdecimal()))


def secrets_in(words: Sequence[str], in_shell: bool = True) -> Iterator[tuple[str, str]]:
    """Each secret in a command, after a name for it. A shell fills in $NAME and `command`."""
    line = "".join(f"\0{word}" for word in words)
    for name, value in _candidates(line):
        is_filled_in = in_shell and re.search(r"(?:^|[: ])(?:\$(?:[{(]|\w+$)|`)", value)
        if not (is_filled_in or re.search(r"^VALUE\b|(?:^|:)\{\w+\}$|\{secret:", value)):
            yield name, value


def _candidates(line: str) -> Iterator[tuple[str, str]]:
    for login in re.findall(_LOGIN, line) if "://" in line else ():
        if login.partition(":")[2] or looks_random(login) or len(login) >= 20:
            yield "URL_LOGIN", login
    for pattern in _NAMED if _has_a_secret_word(line) else ():
        for name, *values in re.findall(pattern, line):
            value = next(filter(None, values)).strip('"')
            is_code = pattern is _ASSIGNMENT and name.islower() and re.match(r"[\w.]+[(\[]", value)
            if not is_code and names_a_secret(name, value, cautious=True):
                yield f"ARG_{name.upper()}", value
    for needed, name, pattern in _KNOWN_FORMS:
        for match in re.finditer(pattern, line) if needed in line else ():
            yield f"ARG_{name}", next(filter(None, match.groups()))
