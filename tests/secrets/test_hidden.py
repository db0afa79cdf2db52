"""Secrets that are encoded, known only from the environment or the policy, or lost in a large change."""

import base64
import json
import re
import textwrap
from functools import partial
from urllib.parse import quote, quote_plus, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.secrets import encoded
from gate.secrets.redaction import Redactor
from tests.support.repo import random_text
from tests.support.secrets import HEX, KEY, LINE, every_kind, github_token, places, private_key, scan, token

TOKEN = token("Anthropic").secret


def b64(text, encode=base64.b64encode):
    return encode(text if isinstance(text, bytes) else text.encode()).decode()


def readable(data):
    """The bytes themselves, and all that any base64 in them decodes to."""
    runs = re.findall(rb"[\w+/-]{12,}", re.sub(rb"[\r\n][+ ]*", b"", data))
    return b"\n".join([data, *(encoded.decode(run[skip:]) for run in runs for skip in range(4))])


@pytest.mark.slow
def test_every_kind_in_a_kubernetes_secret_at_every_alignment(project):
    samples = [(shift, each) for shift in range(3) for each in every_kind(shift)]
    rows = [f"  entry{n}: {b64(' ' * shift + each.text)}\n" for n, (shift, each) in enumerate(samples)]
    project.write({"secret.yaml": "kind: Secret\ndata:\n" + "".join(rows)})

    outcome = scan(project)

    assert places(outcome) == [("secret.yaml", line + 3) for line in range(len(samples))]
    assert outcome.errors[0]["message"] == "Anthropic API key, in base64, in the uncommitted changes."
    stored = readable(project.stored_bytes())
    assert [each.kind for _, each in samples if each.secret[-16:].encode() in stored] == []


def test_base64_however_it_is_written(project):
    text = f"# Settings for the ???>>> nightly job, which reads them at its start.\nvalue = {TOKEN}\n"
    wrapped = b64(text, base64.encodebytes)
    login = json.dumps({"auths": {"registry": {"auth": b64("me:" + token("Docker personal").secret)}}})
    files = {
        "url-safe.txt": b64(text, base64.urlsafe_b64encode).rstrip("="),
        "after-a-path.txt": "https://example.com/a/bc/" + b64(text),
        "block.yaml": "data: |\n" + textwrap.indent(wrapped, "    ") + "next: 1\n",
        "crlf.txt": wrapped.replace("\n", "\r\n"),
        "cr.txt": wrapped.replace("\n", "\r"),
        "escaped.json": json.dumps({"data": wrapped}).replace("/", "\\/"),
        "literals.py": "DATA = (\n" + "".join(f'    "{line}"\n' for line in wrapped.split()) + ")\n",
        "twice.yaml": f".dockerconfigjson: {b64(login)}\n",
        "powershell.txt": "powershell -EncodedCommand " + b64(text.encode("utf-16-le")),
        "tls.yaml": f"tls.key: {b64(private_key())}\n",
        "named.yaml": f"AWS_SECRET_ACCESS_KEY: {b64(token('AWS secret').secret)}\n",
        "wide.txt": b64(text).encode("utf-16"),
        "long.txt": b64("some words " * 100_000 + text + "more words " * 50_000),
    }
    project.write(files)

    assert [path for path, _ in places(scan(project))] == sorted(files)
    assert TOKEN[-20:].encode() not in readable(project.stored_bytes())


@given(
    st.integers(0, 200),
    st.integers(0, 200),
    st.sampled_from([32, 60, 64, 76, 10_000]),
    st.sampled_from(["", "+", "  "]),
)
def test_redaction_takes_a_token_out_of_base64_and_leaves_the_rest(before, after, width, margin):
    start, end = ("word " * 40)[:before] + " ", " " + ("more " * 40)[:after]
    lines = re.findall(f".{{1,{width}}}", b64(start + TOKEN + end))
    redacted = Redactor([]).text("".join(f"\n{margin}{line}" for line in lines) + "\n")

    head, *_, tail = re.sub(r"\n[+ ]*", "", redacted).split("[REDACTED]")
    assert b64(start).startswith(head)
    assert len(start) * 4 // 3 - len(head) in (0, 1)
    assert len(tail.rstrip("=")) <= len(end) * 4 // 3 + 1


@given(st.lists(st.sampled_from([b64("some text here, and more"), "QQ", "=", "\n", "\\n", "\\/", '"', " ", "-", "\0"])))
def test_decoded_bytes_lead_back_to_base64(pieces):
    data = "".join(pieces).encode()
    for decoded in encoded.texts(data):
        source = b"".join(data[start:end] for start, end in decoded.sources(0, len(decoded.text)))
        assert encoded.decode(source) == decoded.text


def test_a_login_after_an_escape_and_a_token_after_its_account_id(project):
    password, (account, auth) = random_text(20), (random_text(32, "0123456789abcdef", seed) for seed in (1, 2))
    login = f"Server=db.acme.io;User Id=sa;Password={password};"
    outputs = {"line.json": json.dumps(f"got\n{login}"), "colour.log": f"\x1b[1m{login}"}
    project.write(outputs | {"sms.py": f'Client("AC{account}", "{auth}")\n'})

    assert sorted(places(scan(project))) == [("colour.log", 1), ("line.json", 1), ("sms.py", 1)]
    assert [secret for secret in (password, auth) if secret.encode() in project.stored_bytes()] == []


def test_moved_base64_is_not_new(project):
    project.commit({"a.yaml": f"one: 1\nkey: {b64(TOKEN)}\n"})
    project.write({"a.yaml": "one: 1\n", "b.yaml": f"two: 2\nkey: {b64(TOKEN)}\n"})
    assert scan(project).findings == []


def test_notebooks_settings_and_a_10_mb_line(project):
    secret = token("AWS secret").secret
    cell = {
        "source": [f'aws_secret_access_key = "{secret}"\n'],
        "outputs": [f"ok\n\x1b[0m{token('AWS key id').secret}"],
    }
    project.write(
        {
            "a.ipynb": json.dumps({"cells": [cell | {"key": private_key().splitlines(keepends=True)}]}, indent=1),
            "app.config": f'<add key="AWS_SECRET_ACCESS_KEY" value="{secret}"/>',
            "keys.csv": f"Access key ID,Secret access key\n{token('AWS key id').secret},{secret}\n",
            "line.js": "var a=1;" * 625_000 + f'f("{TOKEN}");' + "var b=2;" * 625_000,
            "pod.yaml": f"- name: AWS_SECRET_ACCESS_KEY\n  value: {secret}\n",
        }
    )
    found = [path for path, _ in places(scan(project))]
    assert found == [*["a.ipynb"] * 3, "app.config", *["keys.csv"] * 2, "line.js", "pod.yaml"]
    assert secret.encode() not in project.stored_bytes()


def test_wrong_checksum_only_warns_and_a_right_one_counts_inside_a_word(project):
    good = github_token()
    project.write({"bad.txt": good[:-6] + good[-6:][::-1], "glued.txt": "x" + good})
    outcome = scan(project)
    assert (places(outcome), places(outcome, "possible-secret")) == ([("glued.txt", 1)], [("bad.txt", 1)])
    assert good[4:30].encode() not in project.stored_bytes()


def test_lookalikes_of_short_prefixes_and_named_keys_do_not_block(project):
    lines = [
        "hf_" + "ModelOutputWithPoolingAndAttention",
        "re_" + "compiled_ExpressionForTheLastLine",
        "sk-" + "1234567890abcdef" * 2,
        "task-" + random_text(32, HEX),
        f"data:image/png;base64,{random_text(40)}+{KEY}/{random_text(40, seed=1)}",
        f'github_cache_key = "{random_text(40, HEX)}"',
        'MISTRAL_API_KEY = "' + "replaceThisWithTheKeyFromConsole" + '"',
        f'request_id = "{token("Heroku, named").secret}"',
        "Server=db.acme.io;User Id=sa;Password=" + "TestPassword123;",
        f"connect(host=host, password={'settings.DB_PASSWORD_2'})",
        f"{private_key().splitlines()[0]} MII{random_text(61)} {private_key().splitlines()[-1]}",
    ]
    project.write({"a.py": "\n".join(lines), "tests/certs/server.key": private_key(), "deploy.key": private_key(1)})
    outcome = scan(project)
    assert places(outcome) == [("deploy.key", 1)]
    assert ("tests/certs/server.key", 1) in places(outcome, "possible-secret")


def test_values_of_secret_variables_block_and_are_named_not_shown(project):
    short, long, odd, held = (
        random_text(12),
        random_text(40, HEX),
        'q"7&' + random_text(12, seed=2),
        random_text(20)[::-1],
    )
    env = {"LLM_API_KEY": long, "DB_PASSWORD": odd, "DATABASE_URL": f"mysql://a:{short}@db/a", "OLD_TOKEN": held}
    harmless = {
        "PG_PASSWORD": "postgres",
        "AUTH_DOMAIN": "acme-prod1.eu.auth0.com",
        "A_TOKEN": "test-token-12345",
        "GPG_KEY": long[::-1],
        "SSH_KEY": "/home/me/id_2",
    }
    base = project.commit({"old.txt": held})
    files = {"a.txt": f"x{long}x", "b.json": json.dumps(odd), "c.txt": b64("a" + short), "d.txt": long.encode("utf-16")}
    project.commit(files | {"fine.txt": "\n".join([held, *harmless.values()])}, f"Try {long}")

    assert scan(project, base).status == 0  # This pass must not be reused under another environment.
    earlier = set((project.path / ".git/verify-gate/runs").iterdir())
    outcome = scan(project, base, env=env | harmless)

    assert [finding["path"] for finding in outcome.errors] == [None, *files]
    assert outcome.errors[1]["message"].startswith("The value of $LLM_API_KEY added in commit")
    (folder,) = set((project.path / ".git/verify-gate/runs").iterdir()) - earlier
    kept = readable(b"".join(file.read_bytes() for file in folder.iterdir()) + outcome.stdout.encode())
    assert [value for value in (short, long, odd[4:]) if value.encode() in kept] == []


OWN_RULES = """
[[secrets.rules]]
name = "Acme key"
pattern = 'acme_[0-9a-f]{20}'

[[secrets.rules]]
name = "Door code"
pattern = 'door=(\\d{6})'
blocks = false

[commands]
print = "echo acme_$(printf %020d 7)"
"""


def test_rules_of_the_policy_find_and_redact(project):
    key = "acme_" + random_text(20, HEX)
    project.set_policy(OWN_RULES)
    project.write({"a.txt": f"\n{key}", "b.txt": b64(key), "c.txt": "door=402913", ".verify-gate.toml": ""})

    outcome = project.run("--only", "secrets,print")

    assert (places(outcome), places(outcome, "possible-secret")) == ([("a.txt", 2), ("b.txt", 1)], [("c.txt", 1)])
    assert outcome.errors[0]["message"].startswith("Acme key")
    assert not re.search(rb"acme_\w{20}|402913", readable(project.stored_bytes()))


@pytest.mark.parametrize(
    ("pattern", "complaint"), [("'(?<=a)b'", "not a valid pattern"), ("'a*'", "empty text"), ('"\\bkey"', "backspace")]
)
def test_unusable_rule_is_refused(project, pattern, complaint):
    project.set_policy(f'[[secrets.rules]]\nname = "Acme"\npattern = {pattern}\n')
    done = project.gate("run", "--only", "secrets")
    assert done.returncode == 2
    assert "`secrets.rules[0].pattern`" in done.stderr
    assert complaint in done.stderr


def test_large_change_is_judged_by_its_commits_and_not_by_the_checkout(project):
    base = project.git("rev-parse", "HEAD")
    project.commit({"gone.py": LINE})
    filler = {f"many/{number}.py": f"x = {number}\n" for number in range(150)}
    project.commit(filler | {"gone.py": "\n", "edited.py": LINE, "deleted.py": LINE, "kept.py": LINE})
    project.write({"edited.py": "#" * len(LINE), "deleted.py": None, "many/1.py": LINE})

    found = [path for path, _ in places(scan(project, base, "--head", "HEAD"))]
    assert found == ["deleted.py", "edited.py", "gone.py", "kept.py"]


def test_long_patch_is_cut_and_the_scan_is_not(project):
    project.write({"a.txt": "a line of no interest\n" * 400_000, "z.py": LINE})
    assert places(scan(project)) == [("z.py", 1)]
    (patch,) = project.path.glob(".git/verify-gate/runs/*/change.patch")
    assert patch.read_text().endswith("[verify-gate: the rest is left out]\n")
    assert patch.stat().st_size < 6e6


@pytest.mark.parametrize("encode", [quote, quote_plus, partial(quote, safe=""), lambda text: quote(quote(text))])
def test_a_percent_encoded_private_key_blocks_and_is_not_stored(project, encode):
    key = private_key()
    project.write({"a.py": f'\nURL = "https://acme.test/?pem={encode(key)}&v=1"\n'})

    outcome = scan(project)

    assert places(outcome) == [("a.py", 2)]
    stored = unquote(unquote(project.stored_bytes().decode(errors="replace")))
    assert not [line for line in key.splitlines()[1:-1] if line[:16] in stored]


@given(st.text("ab%20F/ ", max_size=12), st.text("ab%20F/ ", max_size=12))
def test_percent_decoded_bytes_lead_back_to_their_source(before, after):
    data = f"{quote(before)}{'x' * 24}%2Fmark{quote(after)}".encode()

    (decoded,) = (each for each in encoded.texts(data) if each.encoding != "base64")

    start = decoded.text.index(b"/mark")
    assert [data[low:high] for low, high in decoded.sources(start, start + 5)] == [b"%2Fmark"]


def test_key_and_a_hash_blocks_only_where_something_suggests_mailgun(project):
    first, second, third, fourth = (f"key-{random_text(32, HEX, seed)}" for seed in range(4))
    project.write({"cache.py": f'entry = "{first}"', "a.py": f'Mailgun("{second}")', "mailgun.txt": third})
    project.write({"b.py": f'auth = ("api", "{fourth}")', f"assets/sk-{random_text(32, HEX)}.js": ""})

    assert [path for path, _ in places(scan(project))] == ["a.py", "b.py", "mailgun.txt"]


def test_a_key_in_a_file_s_name_blocks_once_even_after_a_rename_and_is_not_stored(project):
    old, new = github_token(1), github_token(2)
    base = project.commit({f"{old}/a": "a", "b": "b"})
    project.commit({f"{old}/c": "c", f"{new}/b": "b", f"{new}/empty": "", "b": None})
    project.commit({f"{new}/b": None, f"{new}/empty": None, "b": "b"})

    outcome = scan(project, base)

    assert places(outcome) == [("[REDACTED]/b", None)]
    assert new not in outcome.stdout + outcome.stderr + project.stored_bytes().decode(errors="replace")
