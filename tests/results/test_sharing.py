"""Labels and statistics, and runs on their way out of an archive and into another."""

import csv
import hashlib
import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support.agents import FIX, POLICY, Player
from tests.support.archive import ArtifactServer, listed
from tests.support.repo import Outcome, Repo
from tests.support.workflow_runner import EXAMPLES, Runner, load


@pytest.fixture
def shop(repo):
    repo.commit({"cart.py": "total = sum\n", ".verify-gate.toml": POLICY})
    repo.add_origin()
    repo.git("push", "-qu", "origin", "main")
    return repo


def fresh_clone(repo):
    repo.git("clone", "-q", repo.origin.path.as_uri(), "../colleague")
    return Repo(repo.path.parent / "colleague", repo.env)


def blocked(repo, *options):
    repo.write(Repo.BREAK_CART)
    return repo.run(*options).run


@pytest.mark.slow
def test_filters_labels_statistics_and_pruning(shop):
    first = blocked(shop, "--agent", "codex", "--model", "m1")
    shop.write({"deploy/x": ""})
    second = shop.run(env={"CLAUDECODE": "1"}).run
    shop.write({"deploy/x": None, "cart.py": "total = sum  # again\n"})
    third = shop.run("--agent", "codex").run
    shop.gate("archive", "label", second["id"], "false-alarm", "--cause", "agreed", "--note", "Ops asked for it")
    assert shop.gate("archive", "label", third["id"], "false-alarm").returncode == 2

    chosen = {
        "--agent=claude-code": [second],
        "--rule=suite-failed": [second, first],
        "--rule=suite": [],
        "--label=none": [third, first],
        "--model=m1": [first],
        "--until=1h": [],
        "--limit=1": [third],
    }
    for option, runs in chosen.items():
        assert [run["id"] for run in listed(shop, option)] == [run["id"] for run in runs], option
    assert shop.gate("archive", "list", "--since", "3/4/26").returncode == 2
    next(shop.path.glob(".git/verify-gate/index*")).unlink()
    assert "label: false-alarm; agreed; Ops asked for it (Test)" in shop.gate("archive", "show", second["id"]).stdout
    stats = json.loads(shop.gate("archive", "stats", "--format", "json").stdout)
    assert [(row["name"], row["runs"], row["false_alarm_rate"]) for row in stats["by_rule"]] == [
        ("suite-failed", 2, 1),
        ("forbidden-path", 1, 1),
    ]
    assert [(row["name"], row["block_rate"]) for row in stats["by_agent"]] == [("claude-code", 1), ("codex", 0.5)]
    green = stats["attempts_until_green"]
    assert (sum(row["blocked"] for row in stats["over_time"]), green["histogram"], green["never_green"]) == (
        2,
        {"2": 1},
        1,
    )
    assert "3 runs, 2 blocked (67%)" in shop.gate("archive", "stats").stdout

    assert "Would delete 2 runs" in shop.gate("archive", "prune", "--before=0h", "--dry-run").stdout
    assert ("Deleted 0" in shop.gate("archive", "prune").stdout, len(listed(shop))) == (True, 3)
    shop.gate("archive", "prune", "--before=0h")
    assert [run["id"] for run in listed(shop)] == [second["id"]]


@pytest.mark.slow
def test_runs_and_labels_travel_and_the_later_label_stands(shop, tmp_path):
    run, colleague, file = blocked(shop), fresh_clone(shop), tmp_path / "runs.jsonl"
    shop.gate("archive", "label", "last", "right")
    shop.gate("archive", "export", "-o", file)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))

    said = [colleague.gate("archive", "import", file).stdout for _ in range(2)]

    assert said == ["1 new run, 0 already here, 1 label taken.\n", "0 new runs, 1 already here.\n"]
    colleague.gate("archive", "label", "last", "false-alarm")
    colleague.gate("archive", "import", file)
    colleague.gate("archive", "export", "--no-files", "-o", file)
    shop.gate("archive", "import", file)
    assert [(row["id"], row["label"]) for repo in (shop, colleague) for row in listed(repo)] == [
        (run["id"], "false-alarm")
    ] * 2


@pytest.mark.slow
def test_damage_costs_only_that_run_and_an_import_mends_it(shop, tmp_path):
    first, second = (Path(blocked(shop)["artifacts"]) for _ in range(2))
    shop.gate("archive", "label", first.name, "right")
    shop.gate("archive", "export", "-o", tmp_path / "runs.jsonl")
    (first / "label.json").write_text("{")
    next(shop.path.glob(".git/verify-gate/index*")).unlink()
    assert "label.json cannot be read" in shop.gate("archive", "verify").stdout
    assert shop.gate("archive", "prune", "--before=0h", "--dry-run").stdout.split()[:2] == [second.name, "Would"]

    partly = shop.gate("archive", "export")
    assert (partly.returncode, json.loads(partly.stdout)["id"], first.name in partly.stderr) == (3, second.name, True)
    (second / "manifest.json").unlink()
    shop.gate("archive", "import", tmp_path / "runs.jsonl")

    assert (shop.gate("archive", "verify").returncode, [run["label"] for run in listed(shop)]) == (0, [None, "right"])


@pytest.mark.slow
def test_csv_holds_no_formula_and_tasks_have_swe_benchs_shape(project):
    base = project.commit(Repo.BREAK_CART)
    Player(project, "touch wrong", f"rm wrong; {FIX}").loop(task="Mend it.")
    project.gate("archive", "label", "last", "right", "--note", '=HYPERLINK("x")\nmore')

    rows = list(csv.DictReader(io.StringIO(project.gate("archive", "export", "--format", "csv").stdout)))
    task = json.loads(project.gate("archive", "export", "--format", "swe-bench", "--verdict", "blocked").stdout)

    assert [(row["verdict"], row["note"]) for row in rows] == [("passed", '\'=HYPERLINK("x")\nmore'), ("blocked", "")]
    assert (task["base_commit"], task["problem_statement"]) == (base, "Mend it.")
    assert (json.loads(task["FAIL_TO_PASS"]), "+total = sum" in task["patch"]) == (["test_cart.py::test_total"], True)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as packed:
        for name, data in files.items():
            packed.writestr(name, data)
    return content.getvalue()


def files_of(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_an_import_cannot_write_outside_the_archive_or_bring_in_damage(shop, tmp_path):
    good, colleague = files_of(blocked(shop)["artifacts"]), fresh_clone(shop)

    def sealed(changes):
        files = {name: data for name, data in (good | changes).items() if name != "manifest.json"}
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        return files | {"manifest.json": json.dumps({"version": 1, "sha256": hashes})}

    def run_with(**facts):
        return {"run.json": json.dumps(json.loads(good["run.json"]) | facts).encode()}

    bad = [
        sealed({"../../../escaped": b"x"}),
        sealed({str(tmp_path / "escaped"): b"x"}),
        sealed(run_with(id="../../../escaped")),
        sealed(run_with(started=[1])),
        good | {"tests.log": b"edited"},
        {name: data for name, data in good.items() if name != "tests.log"},
        {"readme.txt": b""},
    ]
    sources = {f"../{number}.zip": zipped(files) for number, files in enumerate(bad)} | {"../notes.txt": "hello"}
    colleague.write(sources | {f"../linked/{name}": data for name, data in good.items() if name != "tests.log"})
    (tmp_path / "real.log").write_bytes(good["tests.log"])
    (tmp_path / "linked/tests.log").symlink_to(tmp_path / "real.log")

    done = colleague.gate("archive", "import", *sources, "../linked")

    assert (done.returncode, done.stderr.count("refused"), listed(colleague)) == (2, len(sources) + 1, [])
    assert list(tmp_path.rglob("escaped")) == []


@pytest.mark.slow
def test_a_run_from_ci_is_pulled_and_replayed_after_the_runner_and_the_branch_are_gone(shop, tmp_path):
    shop.git("checkout", "-qb", "work")
    shop.commit(Repo.BREAK_CART)
    shop.git("push", "-q", "origin", "work")
    payload = {"pull_request": {"number": 1, "base": {"sha": shop.git("rev-parse", "main"), "ref": "main"}}}
    runner = Runner(shop, tmp_path / "runner", "pull_request", payload, "refs/heads/work")
    ((name, folder),) = runner.run(load(EXAMPLES / "pull-request.yml")).artifacts.items()
    evidence = zipped(files_of(folder))
    shutil.rmtree(tmp_path / "runner")
    shop.git("push", "-q", "origin", ":work")
    colleague = fresh_clone(shop)
    from_fork = {"workflow_run": {"repository_id": 1, "head_repository_id": 2}}
    others = [({"name": "wheels"}, b"")] * 100 + [
        ({"name": name, "expired": True}, b""),
        ({"name": name, **from_fork}, b""),
    ]

    with ArtifactServer([*others, ({"name": name}, evidence)]) as server:
        env = {"GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}", "GH_TOKEN": "read-only"}
        pulls = [colleague.gate("archive", "pull", "--repo", "acme/shop", env=env) for _ in range(2)]
        refused = colleague.gate("archive", "pull", "--repo", "acme/shop", env=env | {"GH_TOKEN": "wrong"})
        server.shutdown()

    assert [done.stdout[:5] for done in pulls] == ["1 new", "0 new"]
    assert (server.downloads, "1 artifact from forks" in pulls[0].stderr) == ([(102, False)], True)
    assert (refused.returncode, "401" in refused.stderr) == (3, True)
    again = Outcome(colleague.gate("archive", "replay", "last", "--format", "json"))
    assert (again.status, again.rules, again.run["tree"]) == (1, ["suite-failed"], shop.git("rev-parse", "work^{tree}"))
