import base64
import json
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.secrets import redaction
from gate.secrets.redaction import Redactor
from tests.support.repo import random_text
from tests.support.secrets import HEX, every_kind, github_token, key_body, private_key

redact = Redactor([]).text
VALUE = random_text(14)


def streamed(redactor, data, size):
    stream = redactor.stream()
    return b"".join(stream.feed(data[at : at + size]) for at in range(0, len(data), size)) + stream.finish()


def test_known_formats_go_whole_without_being_given():
    for _, before, secret, after in every_kind():
        gone = f"{before}[REDACTED]{after}".removesuffix("&ssl=true")  # A password may hold `&`.
        assert redact(f"see {before}{secret}{after} here") == f"see {gone} here"
        assert json.loads(redact(json.dumps(f"a\n{before}{secret}{after}\nb"))) == f"a\n{gone}\nb"


@pytest.mark.parametrize(
    "shape",
    [
        '-password = "{}"',
        " DB_PASSWORD={}",
        "-  api_key: {}",
        "secret: str = '{}'",
        '{{"client_secret": "{}"}}',
        "postgres://app:{}@db/x",
        "redis://:{}@db",
        "Authorization: Bearer {0}{0}",
    ],
)
def test_values_go_by_what_they_are_called(shape):
    line = shape.format(VALUE)
    assert VALUE not in redact(line)
    assert json.loads(redact(json.dumps(line))) == redact(line)


@pytest.mark.parametrize("prefix", ["", "+", "-", " ", "E       ", "# ", "    12\t"])
def test_private_key_body_goes_and_its_lines_stay(prefix):
    text = "".join(prefix + line for line in private_key(size=575).splitlines(keepends=True)) + "after\n"
    header, *_, footer, _ = text.splitlines()
    expected = "\n".join([header, *[prefix + "[REDACTED]"] * len(key_body(size=575)), footer, "after\n"])
    assert redact(text) == expected
    assert json.loads(redact(json.dumps(text))) == expected
    assert redact(text.partition("\n")[2]) == expected.partition("\n")[2]  # a hunk that starts inside the key


def test_both_keys_go_from_a_patch_that_replaces_one():
    old, new = key_body(1, 580), key_body(2, 580)
    header, *_, footer = private_key().splitlines()
    lines = [f" {header}", *(f"-{line}" for line in old), *(f"+{line}" for line in new), f" {footer}"]
    assert set(redact("\n".join(lines)).splitlines()[1:-1]) == {"-[REDACTED]", "+[REDACTED]"}


def test_tokens_that_pytest_abbreviated():
    token, value = github_token(), random_text(50, seed=1)
    text = f"assert '{token[:12]}...{token[-13:]}' == '{value[:12]}...{value[-13:]}' in 'Bearer ...{value[-9:]}'"
    assert Redactor([value]).text(text) == "assert '[REDACTED]' == '[REDACTED]' in 'Bearer [REDACTED]'"


def test_ordinary_output_is_left_alone():
    text = f"""\
tests/secrets/test_scan.py::TestPassword::test_token[sk-1] PASSED ........ [ 50%]
    def login(password: str, token: Token | None = None):
>       assert connect(password=password, token=self.token, secret=get_secret()) == 'a_long_na...me_cut_short'
E       AssertionError: invalid token: expired
index {random_text(40, HEX)}..{random_text(40, HEX, 1)} sha256:{random_text(64, HEX)}
{{"secrets": "passed", "max_tokens": 4096, "password": null}} PWD=/home/me/project tokens=512-seed=1.jsonl
https://example.com:8080/a@b git@example.com:a/b.git https://bot:${{TOKEN}}@example.com
{private_key().splitlines()[0]} is how a key starts; é \udcff
"""
    assert redact(text) == text


def test_plain_value_goes_only_where_it_stands_as_a_value():
    text = "1 test passed in test_a.py: USER=test, login('test')"
    assert Redactor(["test", ""]).text(text) == "1 test passed in test_a.py: USER=[REDACTED], login('[REDACTED]')"


def test_many_values_and_long_ones():
    values = [random_text(30, seed=seed) for seed in range(1000)] + [random_text(40_000, seed=-1000)]
    assert Redactor(values).text(" ".join(values)).split() == ["[REDACTED]"] * len(values)


PIECES = st.sampled_from(
    ["password", "token", "=", ": ", '"', "'", "\\", "\n", "é", "://a:", "@b", "...", " ", "n", VALUE, github_token()]
)
TEXTS = st.lists(PIECES, max_size=12).map("".join)


@pytest.mark.slow
@settings(max_examples=400)
@given(st.dictionaries(TEXTS, TEXTS | st.lists(TEXTS | st.integers() | st.none(), max_size=3), max_size=3), TEXTS)
def test_json_stays_valid(document, value):
    redacted = Redactor([value, "u00e9" + VALUE]).text(json.dumps(document))
    json.loads(redacted)
    assert github_token() not in redacted


@given(st.text(min_size=1, max_size=20), st.booleans())
def test_given_value_goes_also_when_json_escaped(middle, ascii_only):
    value = f"a1!{middle}#2b"
    redactor = Redactor([value])
    assert redactor.text(f"<{value}>") == "<[REDACTED]>"
    assert redactor.text(json.dumps([f"<{value}>"], ensure_ascii=ascii_only)) == '["<[REDACTED]>"]'


@given(st.integers(0, 1400), st.sampled_from([977, 4096, 65536, 10**6]), st.sampled_from([b" ", b"\n"]))
def test_stream_holds_wherever_it_is_cut(offset, size, filler):
    redactor = Redactor([VALUE])
    secrets = f'{github_token()} {VALUE} password = "{random_text(9, seed=3)}" {private_key()}'
    secrets += "".join(
        f" {base64.encodebytes(text.encode()).decode()}," for text in (VALUE, "word " * 9 + github_token())
    )
    assert redactor.text(secrets).rpartition("-----")[2].count("[REDACTED]") == 3
    for edge in (redaction._BATCH, redaction._BATCH + redaction._MARGIN):
        before, after = filler * (edge - offset), filler * 40_000
        expected = before + redactor.text(secrets).encode() + after
        assert streamed(redactor, before + secrets.encode() + after, size) == expected


def test_secrets_longer_than_the_stream_can_hold():
    assert streamed(Redactor([]), f"a ghp_{random_text(700_000)} b".encode(), 5000) == b"a [REDACTED] b"
    lines = streamed(Redactor([]), private_key(size=400_000).encode(), 5000).splitlines()
    assert {line.lstrip(b"+") for line in lines[1:-1]} == {b"[REDACTED]"}


def test_one_enormous_line_takes_bounded_memory():
    stream, chunk = Redactor([VALUE]).stream(), b"x" * 65536
    tracemalloc.start()
    written = sum(len(stream.feed(chunk)) for _ in range(300)) + len(stream.finish())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert written == 300 * len(chunk)
    assert peak < 3_000_000


def test_redaction_does_not_import_detect_secrets():
    code = (
        "import sys, gate.secrets.redaction as r; r.Redactor(['a']).text('a'); print('detect_secrets' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
