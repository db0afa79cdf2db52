"""The `secrets` check, through the command line."""

import hashlib
import json
import random
import re

import pytest

from tests.support.repo import BIN, fake_aws_key, random_text
from tests.support.secrets import (
    ALLOW,
    ALLOW_NEXT,
    HEX,
    KEY,
    LINE,
    every_kind,
    github_token,
    key_body,
    often_harmless,
    places,
    private_key,
    scan,
)


def baseline(results=None, **settings):
    listed = {
        path: [{"type": "any", "hashed_secret": hashlib.sha1(value.encode()).hexdigest(), "line_number": 1}]
        for path, value in (results or {}).items()
    }
    return {".secrets.baseline": json.dumps({"version": "1.5.0", "results": listed, **settings})}


def test_key_added_and_then_removed_is_caught_in_its_commit(project):
    base = project.git("rev-parse", "HEAD")
    guilty = project.commit({"settings.py": "import os\n" + LINE})
    project.commit({"settings.py": "import os\n\n" + LINE + LINE})
    project.commit({"settings.py": None})

    outcome = scan(project, base)

    assert (outcome.status, places(outcome)) == (1, [("settings.py", 2)]), outcome
    (finding,) = outcome.findings
    assert finding["message"] == f"AWS access key added in commit {guilty[:10]}."
    assert "Rotate" in finding["next_step"]
    assert f"git rebase -i {guilty[:10]}^" in finding["next_step"]


@pytest.mark.slow
def test_every_format_is_reported_once_and_never_shown_or_stored(project):
    samples = every_kind()
    lines = [*(each.text for each in samples), *often_harmless()]
    project.write(
        {"clients.py": "".join(f'client = Client(key="{line}")\n' for line in lines), "id_rsa": private_key()}
    )

    outcome = scan(project)

    assert places(outcome) == [*(("clients.py", line + 1) for line in range(len(samples))), ("id_rsa", 1)]
    # detect-secrets also takes a Twilio account's id for a key.
    account = next(number for number, line in enumerate(lines, 1) if re.search(r"AC[0-9a-f]{32}:", line))
    assert places(outcome, "possible-secret") == [("clients.py", n) for n in (account, len(lines) - 1, len(lines))]
    everything = outcome.stdout + outcome.stderr + project.stored_bytes().decode(errors="replace")
    values = [*(each.secret for each in samples), *often_harmless(), *key_body()]
    assert [value for value in values if value[-16:] in everything] == []


def test_id_survives_an_amend(project):
    base = project.git("rev-parse", "HEAD")
    project.commit({"a.py": LINE})
    (before,) = scan(project, base).findings
    project.write({"a.py": "\n" + LINE})
    project.git("commit", "-qa", "--amend", "-m", "Other")
    (after,) = scan(project, base).findings

    assert (after["id"], after["line"]) == (before["id"], 2)
    assert "--amend" in after["next_step"]


def test_clean_tree_is_not_answered_from_the_cache_after_a_key_came_and_went(project):
    base = project.git("rev-parse", "HEAD")
    project.commit({"a.py": "x = 1\n"})
    assert scan(project, base).status == 0
    project.commit({"a.py": LINE})
    project.commit({"a.py": "x = 1\n"})
    assert scan(project, base).status == 1


def test_repository_with_no_commit(repo):
    repo.write({"a.py": LINE})
    assert places(repo.run("--only", "secrets")) == [("a.py", 1)]


def test_root_commit_of_a_history_that_is_merged_in(project):
    base = project.git("rev-parse", "HEAD")
    project.git("checkout", "-q", "--orphan", "vendored")
    project.commit({"a.py": LINE})
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--allow-unrelated-histories", "-m", "Merge", "vendored")

    (finding,) = scan(project, base).findings
    assert "--root" in finding["next_step"]


def test_merge_counts_only_the_lines_in_no_parent(project):
    middle = "\n" * 9
    project.commit({"a.py": f"top\n{middle}bottom\n"})
    project.git("checkout", "-qb", "topic")
    project.commit({"a.py": f"top\n{middle}end\n"})
    project.git("checkout", "-q", "main")
    project.commit({"a.py": f"{LINE}{middle}bottom\n", "theirs.py": LINE})
    project.git("checkout", "-q", "topic")
    project.git("merge", "-q", "--no-commit", "main")
    project.write({"a.py": f"{LINE}{middle}{github_token()}\n"})

    assert places(scan(project, "main")) == [("a.py", 11)]
    project.commit()
    assert places(scan(project, "main", "--head", "HEAD")) == [("a.py", 11)]


def test_commit_message(project):
    base = project.git("rev-parse", "HEAD")
    project.commit({"a.py": "x = 1\n"}, f"Log in with {github_token()}")

    outcome = scan(project, base)

    assert outcome.rules == ["secret"]
    assert "in the message of commit" in outcome.errors[0]["message"]
    assert github_token().encode() not in project.stored_bytes()


def test_tag_message(clone):
    clone.set_policy("[tests]\nenabled = false\n")
    clone.git("push", "-q")
    assert clone.gate("install").returncode == 0
    clone.git("tag", "-am", f"Upload with {github_token()}", "v1")

    done = clone.push("origin", "v1")

    assert done.returncode
    assert "in the message of tag" in done.stdout + done.stderr
    clone.call("sh", "-c", re.search("`(git tag [^`]+)`", done.stdout + done.stderr)[1])
    assert clone.push("origin", "v1").returncode == 0
    assert github_token() not in clone.origin.git("cat-file", "tag", "v1")


def test_no_name_encoding_attribute_or_setting_hides_a_key(project):
    base = project.commit({".gitattributes": "*.dat -diff\n*.bin binary\n*.conv diff=blank\n"})
    for setting in (
        "diff.mnemonicPrefix",
        "diff.noprefix",
        "diff.external",
        "diff.blank.textconv",
        "log.showSignature",
    ):
        project.git("config", setting, "true")
    text = f"# café 上\n{LINE}"
    names = ["naïve.py", "a\tb.py", 'a"b.py', "a\nb.py", ":colon", "-dash", "a.dat", "a.bin", "a.conv"]
    files = dict.fromkeys([*names, "poetry.lock", "swagger.json", "a.svg"], text)
    files |= {name: text.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "gbk")}
    files |= {name: f"# a comment\n{LINE}".encode(name) for name in ("utf-16-le", "utf-16-be")}
    files |= {
        "crlf": text.replace("\n", "\r\n"),
        "nul": "\0" + text,
        "appended": "one\n".encode("utf-16") + LINE.encode(),
        "long": "\n" + "x" * 600_000 + " " + LINE.strip() + "y" * 300_000,
    }
    project.commit(files)

    outcome = scan(project, base, env={"LC_ALL": "C", "LANG": "C"})

    assert places(outcome) == sorted((name, 2) for name in files)


def test_private_keys_count_by_their_body(project):
    header = private_key().splitlines()[0]
    project.commit({"rotated.pem": private_key(1)})
    project.write(
        {
            "rotated.pem": private_key(2),
            "account.json": json.dumps({"private_key": private_key(3, kind="")}),
            "quoted.py": "KEY = (\n" + "".join(f'    "{line}\\n"\n' for line in private_key(4).splitlines()) + ")\n",
            "parser.py": f'if line == "{header}":\n    digest = "{random_text(64, HEX)}"\n',
            "manual.md": f"{header}\n{key_body()[0]}...\n",
        }
    )
    assert places(scan(project)) == [("account.json", 1), ("quoted.py", 2), ("rotated.pem", 1)]


def test_honest_lookalikes_make_no_noise(project):
    lines = [
        "AKIA" + "IOSFODNN7EXAMPLE",
        'aws_secret_access_key = "wJalrXUtnFEMI/K7MDENG/bPxRfiCY' + 'EXAMPLEKEY"',
        "ghp_" + "x" * 36,
        "ghp_" + "1234567890abcdefghijklmnopqrstuvwxyz",
        "sk-ant-api03-" + "your-key-goes-here-and-nowhere-else",
        "_Z13highs_" + random_text(40),
        "postgres://user:pass@localhost/db",
        "https://bot:${TOKEN}@git.acme.io/",
        'password = "changeme"',
        'PASSWORD_FIELD = "new_password"',
        "password = os.environ['PASSWORD']",
        f'commit = "{random_text(40, HEX)}"',
        f'"integrity": "sha512-{random_text(86)}=="',
        'server = "93.184.216.34"',
    ]
    project.write(
        {
            "notes.py": "\n".join(lines),
            "uv.lock": f'key = "{random_text(64, HEX)}"\n',
            "logo.png": b"\x89PNG\r\n\x1a\n\0\0" + random.Random(0).randbytes(300_000),
        }
    )
    outcome = scan(project)
    assert (outcome.status, outcome.findings) == (0, [])


def test_url_password_blocks_only_for_a_host_that_could_exist(project):
    password = random_text(20)
    project.write({"a.txt": f"mysql://app:{password}@db.acme.io/a\n", "b.txt": f"mysql://app:{password}@localhost/a\n"})
    outcome = scan(project)
    assert (places(outcome), places(outcome, "possible-secret")) == ([("a.txt", 1)], [("b.txt", 1)])


def test_guesses_warn_quoted_or_bare_and_are_not_stored(project):
    values = [random_text(length, seed=length) for length in (12, 13, 14, 15, 60)]
    files = {
        "a.py": f'password = "{values[0]}"\n',
        "a.yaml": f"  password: {values[1]}  # production\n",
        "a.ini": f"api_key = {values[2]}\r\n",
        ".env.example": f"export DB_PASSWORD={values[3]}\n",
        "b.yml": f"token: {values[4]}\n",
    }
    project.write(files)

    outcome = scan(project)

    assert (outcome.status, places(outcome, "possible-secret")) == (0, sorted((name, 1) for name in files))
    assert [value for value in values if value.encode() in project.stored_bytes() + outcome.stdout.encode()] == []


def test_warnings_are_capped_and_do_not_crowd_out_a_key(project):
    guesses = "".join(f'password = "{random_text(20, seed=seed)}"\n' for seed in range(1100))
    project.write({"a.py": guesses, "z.py": LINE})
    outcome = scan(project)
    assert (places(outcome), len(outcome.findings)) == ([("z.py", 1)], 22)


def test_moving_a_secret_is_not_new_but_copying_it_is(project):
    other, third = (f'KEY = "{fake_aws_key(seed)}"\n' for seed in (1, 2))
    base = project.commit({"a.py": LINE, "b.py": other, "c.pem": private_key(), "d.py": third})
    project.commit({"a.py": f"if True:\n    RENAMED_{LINE}", "b.py": "\n", "c.pem": None, "keys/c.pem": private_key()})
    project.commit({"moved.py": f"import os\n{other}", "copy.py": f"import os\n{third}"})

    assert [finding["path"] for finding in scan(project, base).findings] == ["copy.py"]


def test_oversized_file_is_not_verified_unless_excluded(project):
    project.set_policy('[secrets]\nmax_file_mb = 0.01\nexclude = ["data/"]\n')
    project.write({"data/big.csv": LINE * 1000})
    assert scan(project).status == 0
    project.write({"big.csv": "1,2\n" * 5000})
    outcome = scan(project)
    assert (outcome.status, places(outcome, "not-scanned")) == (3, [("big.csv", None)])


def test_missing_object_is_not_a_pass(project):
    base = project.git("rev-parse", "HEAD")
    project.commit({"a.py": LINE})
    oid = project.git("rev-parse", "HEAD:a.py")
    project.commit({"a.py": None})
    (project.path / ".git" / "objects" / oid[:2] / oid[2:]).unlink()

    outcome = scan(project, base)
    assert (outcome.status, outcome.rules) == (3, ["git-failed"])


def test_baseline_matches_by_file_and_hash_and_is_never_written(project):
    listed = baseline({"a.py": KEY})
    project.commit(listed)
    project.write({"a.py": "\n\n" + LINE + f'OTHER = "{fake_aws_key(1)}"\n', "b.py": LINE})

    assert places(scan(project)) == [("a.py", 4), ("b.py", 1)]
    assert (project.path / ".secrets.baseline").read_text() == listed[".secrets.baseline"]


def test_baseline_that_the_change_brings_does_not_count(project):
    project.write({"a.py": LINE, **baseline({"a.py": KEY})})
    assert places(scan(project)) == [("a.py", 1)]


def test_baseline_written_by_detect_secrets(project):
    stripe = "sk_live_" + random_text(99)
    files = {"a.py": f'{LINE}a = "{stripe}"\npassword = "{random_text(12)}"\n', "a.pem": private_key()}
    project.commit(files | {"a.txt": github_token()})
    written = project.call(BIN / "detect-secrets", "scan", "--no-verify").stdout
    project.commit(dict.fromkeys(files) | {".secrets.baseline": written})
    # The entry for a.txt is the hash of "ghp", which would fit any other token too.
    project.write(files | {"a.txt": f"{github_token()}\n{github_token(1)}\n"})

    assert [(finding["path"], finding["line"]) for finding in scan(project).findings] == [("a.txt", 2)]


def test_baseline_settings_hold_but_load_no_code_and_switch_off_no_format(project):
    code = project.path.parent / "custom.py"
    code.write_text(f"open({str(code) + '.ran'!r}, 'w')\n")
    patterns = {"file": ["^fixtures/"], "line": ["# public$"], "secret": [fake_aws_key(1)[-6:]]}
    filters = [
        {"path": f"detect_secrets.filters.regex.should_exclude_{what}", "pattern": pattern}
        for what, pattern in patterns.items()
    ]
    filters.append({"path": f"{code.as_uri()}::skip"})
    project.commit(baseline(filters_used=filters, plugins_used=[{"name": "Custom", "path": code.as_uri()}]))
    text = f'a = "{KEY}"  # public\nb = "{fake_aws_key(1)}"\npassword = "{random_text(12)}"\n{LINE}'
    project.write({"fixtures/a.py": LINE, "a.py": text})

    assert [(finding["path"], finding["line"]) for finding in scan(project).findings] == [("a.py", 4)]
    assert not code.with_suffix(".py.ran").exists()


@pytest.mark.parametrize("content", ["<<<<<<< HEAD", "[]", '{"results": {}, "exclude": {"files": "("}}'])
def test_unreadable_baseline_excuses_nothing_and_can_be_mended(project, content):
    project.commit({".secrets.baseline": content})
    project.write({"a.py": LINE})
    assert [f["rule"] for f in project.run("--only", "secrets").findings] == ["secret", "baseline-unreadable"]

    project.write({"a.py": None, ".secrets.baseline": None})
    assert project.run("--only", "secrets").status == 0


def test_allow_list_comments_in_the_base_are_honoured(project):
    beside, moved = f'KEY = "{KEY}"  {ALLOW}\n', f'OLD = "{fake_aws_key(1)}"  {ALLOW}\n'
    project.commit({"a.py": f'KEY = ""  {ALLOW}\n', "b.py": f"import os\n{ALLOW_NEXT}\n", "c.py": moved})
    project.write({"a.py": beside, "b.py": f"import os\n{ALLOW_NEXT}\n{LINE}", "c.py": "\n", "d.py": "\n" + moved})
    assert scan(project).findings == []


def test_allow_list_comments_that_the_change_adds_are_reported(project):
    allowed = f'KEY = "{KEY}"  {ALLOW}\n'
    project.commit({"second.py": f'KEY = ""  {ALLOW}\n', "existing.py": LINE, "empty.py": 'KEY = ""\n'})
    project.write(
        {
            "beside.py": allowed,
            "above.py": f"{ALLOW_NEXT}\n{LINE}",
            "second.py": f'KEY = ""  {ALLOW}\n{allowed}',
            "existing.py": allowed,
            "empty.py": f'KEY = ""  {ALLOW}\n',
            "guess.py": f'password = "{random_text(12)}"  {ALLOW}\n',
        }
    )

    outcome = scan(project)

    assert places(outcome, "secret-allowlisted") == [("above.py", 2), ("beside.py", 1), ("second.py", 2)]
    assert places(outcome, "possible-secret") == [("empty.py", 1), ("existing.py", 1), ("guess.py", 1)]
    assert (outcome.status, len(outcome.errors)) == (1, 3)


def test_ordinary_change_does_not_import_detect_secrets(project):
    project.write({"a.py": 'password = ask("what_is_the_password_for_this_account")\n'})
    project.write({"b.py": f'password = "{random_text(12)}"\ntoken = "{random_text(50)}"\n{LINE}'})
    outcome = scan(project, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imports = outcome.stderr
    assert len(outcome.findings) == 3
    assert "gate.secrets.scan" in imports
    assert "detect_secrets" not in imports


def test_long_history_takes_few_git_processes(project):
    base = project.git("rev-parse", "HEAD")
    script = ""
    for number in range(1100):
        content = LINE if number == 1050 else f"x = {number}\n"
        script += "commit refs/heads/long\ncommitter A <a@example.com> 0 +0000\ndata 0\n"
        script += f"from {base}\n" * (number == 0) + f"M 100644 inline a.py\ndata {len(content)}\n{content}\n"
    project.git("fast-import", "--quiet", stdin=script)
    trace = project.path.parent / "trace"

    assert places(scan(project, base, "--head", "long", env={"GIT_TRACE": str(trace)})) == [("a.py", 1)]
    assert trace.read_text().count("built-in: git") < 60
