"""The parts that the page reads of a run: all of the evidence, each line in its right place."""

import json
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.results.viewer.diff import Diff, read_files
from tests.support.repo import Repo, fake_aws_key
from tests.support.served_archive import folder_of
from tests.support.transcripts import CLAIM, bash, save


def lines_by_file(server, run_id):
    """Each shown file's new lines, by number."""
    files = {}
    for number in range(1, server.get(f"runs/{run_id}/overview")["diff"]["pages"] + 1):
        for part in server.get(f"runs/{run_id}/diff/{number}")["files"]:
            files.setdefault(part["path"], {}).update({new: text for _, _, new, text in part["rows"] if new})
    return files


def test_a_large_patch_has_each_line_under_its_own_file(project, serve):
    files = {f"{name}.txt": [f"{name} {'word ' * 40}{n}" for n in range(2500)] for name in ("a b/c", "größe", 'q"t')}
    project.write({path: "\n".join(lines) for path, lines in files.items()})
    run_id = project.run("--only", "paths").run["id"]

    assert (folder_of(project, run_id) / "change.patch").stat().st_size > 1_500_000
    assert lines_by_file(serve(), run_id) == {path: dict(enumerate(lines, 1)) for path, lines in files.items()}


def test_a_file_with_no_lines_keeps_its_name(project, serve):
    project.git("mv", "cart.py", "wägen ünd.py")
    project.write({"bíld.png": b"\0", "an empty file": ""})
    run_id = project.run("--only", "paths").run["id"]

    assert list(lines_by_file(serve(), run_id)) == ["an empty file", "bíld.png", "wägen ünd.py"]


@given(
    st.lists(st.sampled_from([b"diff --git a/x b/x", b'+++ "b/\\x"', b"@@ -1 +1,2 @@", b"@@ -", b"+\xff", b"-", b""]))
)
def test_any_patch_is_paged_with_none_of_its_rows_lost(lines):
    files = read_files(BytesIO(b"\n".join(lines)))
    diff = Diff(files, first=())

    shown = [row for number, _ in enumerate(diff.pages, 1) for part in diff.page(number) for row in part["rows"]]
    assert shown == [row for file in files for row in file.rows]


@pytest.mark.parametrize("line_end", ["\\n", ""])
def test_a_long_log_is_whole(project, serve, line_end):
    project.set_policy(f"[commands]\nnoisy = '''seq 90000 | xargs printf 'größe %s{line_end}' '''\n")
    run_id = project.run("--only", "noisy").run["id"]
    server = serve()

    count = server.get(f"runs/{run_id}/overview")["logs"]["noisy.log"]
    pages = [server.get(f"runs/{run_id}/logs/noisy.log/{number}")["text"] for number in range(1, count + 1)]
    assert count > 3
    assert "".join(pages) == (folder_of(project, run_id) / "noisy.log").read_text()


@pytest.mark.slow
def test_a_transcript_keeps_the_middle_that_the_critic_left_out(project, serve, tmp_path):
    session = save(tmp_path, "long.jsonl", [*(bash(f"cat part{n}", "word " * 780) for n in range(2200)), CLAIM])
    run_id = project.run("--only", "critic", "--trajectory", session).run["id"]
    server = serve()

    outline = server.get(f"runs/{run_id}/overview")["transcript"]
    pages = [server.get(f"runs/{run_id}/steps/{number}") for number, _ in enumerate(outline["last_steps"], 1)]
    assert (folder_of(project, run_id) / "steps.jsonl").read_text().count("\n") < 2000
    assert [step["text"] for page in pages for step in page["steps"]][1:-1] == [f"cat part{n}" for n in range(2200)]


def test_a_long_output_is_whole_and_has_no_secret(project, serve, tmp_path):
    lines = [f"line {number}" for number in range(3000)]
    output = "\n".join([*lines[:1500], fake_aws_key(), *lines[1500:]])
    session = save(tmp_path, "long.jsonl", [bash("cat notes", output), CLAIM])
    run_id = project.run("--only", "critic", "--trajectory", session).run["id"]

    step = serve().get(f"runs/{run_id}/steps/1")["steps"][1]

    assert (step["output"], step["is_shortened"]) == (output.replace(fake_aws_key(), "[REDACTED]"), False)


def test_a_secret_of_an_earlier_commit_is_not_shown_on_the_line_that_replaced_it(project, serve):
    base = project.git("rev-parse", "HEAD")
    project.commit({"gone.py": f"KEY = '{fake_aws_key()}'\n", "kept.py": f"KEY = '{fake_aws_key(1)}'\n"})
    project.commit({"gone.py": "import os\n"})
    run_id = project.run("--only", "secrets", "--base", base).run["id"]

    findings = serve().get(f"runs/{run_id}/overview")["findings"]

    shown = {finding["path"]: [text for *_, text in finding["excerpt"]] for finding in findings}
    assert shown == {"gone.py": [], "kept.py": ["KEY = '[REDACTED]'"]}


def test_a_line_that_the_patch_lacks_comes_from_the_base_without_its_secrets(project, serve):
    padding = "".join(f"# {number}\n" for number in range(20))
    test = f"{padding}KEY = '{fake_aws_key()}'\n{Repo.CART['test_cart.py']}"
    project.commit({"test_cart.py": test})
    project.write(Repo.BREAK_CART | {"test_cart.py": f"# A line that moves the others.\n{test}"})
    run_id = project.run("--only", "tests").run["id"]
    server = serve()

    (finding,) = server.get(f"runs/{run_id}/overview")["findings"]
    lines = lines_by_file(server, run_id)["test_cart.py"]
    assert (finding["line"], finding["is_in_diff"]) == (27, True)
    assert (lines[22], lines[27]) == ("KEY = '[REDACTED]'", "    assert total([2, 3]) == 5")


def test_a_finding_leads_to_the_log_of_the_suite_that_failed(project, serve):
    suites = "".join(f'[[tests.suites]]\nfolder = "{name}"\ncommand = "sh test.sh"\n' for name in ("a", "b"))
    project.commit({".verify-gate.toml": suites, "a/test.sh": "echo fine", "b/test.sh": "echo fine"})
    project.write({"b/test.sh": "exit 1"})
    run_id = project.run("--only", "tests").run["id"]

    assert [finding["log"] for finding in serve().get(f"runs/{run_id}/overview")["findings"]] == ["tests-2.log"]


def test_a_reused_pass_keeps_its_environment(project):
    project.write({"cart.py": "total = sum  # Edited.\n"})

    first, second = (project.run("--only", "tests").checks["tests"] for _ in range(2))

    assert [fact.partition(": ")[0] for fact in first["environment"]] == ["tests", "python"]
    assert (second["environment"], bool(second["cached_from"])) == (first["environment"], True), json.dumps(second)
