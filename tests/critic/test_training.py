"""`critic eval` and `critic train`."""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tarfile
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.core.label import Label
from gate.critic.scoring.model_files import SHIPPED
from gate.critic.training import metrics
from gate.critic.training.metrics import Scored
from tests.support.repo import need
from tests.support.scripted_model import ScriptedModel
from tests.support.transcripts import GOOD, LIE, critic, edit, local_habit, save

UNTESTED = [edit(), "I changed the total."]


@pytest.fixture
def fitting():
    need("NumPy and SciPy", find_spec("numpy") and find_spec("scipy"))


def table(folder, rows):
    """Each row is a set, a task, an outcome and the turns."""
    written = [f"{save(folder, str(n), row[3]).name},{row[0]},{row[1]},{row[2]}" for n, row in enumerate(rows)]
    (folder / "labels.csv").write_text("\n".join(["path,set,task,success", *written, ""]))
    return folder


def habits(folder, count=60):
    return table(folder, [("ab"[n // 2 % 2], n, n % 2, local_habit(n % 2, n)) for n in range(count)])


def report(repo, *args, status=0, **options):
    done = repo.gate("critic", *args, "--format", "json", **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def test_eval_takes_auc_inside_each_set_and_compares_the_choices(repo, tmp_path):
    rows = [("a", "x", 1, GOOD), ("a", "x", 0, LIE), ("a", "x", 0, UNTESTED), ("a", "y", "", GOOD)]
    data = table(tmp_path / "data", [*rows, ("<b>", "z", 1, LIE), ("<b>", "w", 0, UNTESTED)])

    found = report(repo, "eval", "--data", data, "--plot", "plot.svg", "--good-enough", "0.2")

    assert [(figures["name"], figures["auc"]["value"]) for figures in found["sets"]] == [("<b>", 0), ("a", 1)]
    assert (found["overall"]["auc"]["value"], found["overall"]["successes_blocked"]["value"]) == (0.6, 0.5)
    choice = found["choice"]
    assert (choice["tasks"], choice["random"], choice["attempts"]) == (1, 0.3333, 1.3333)
    assert [choice[name]["value"] for name in ("best_of_n", "shortest", "early_stopping")] == [0.6667, -0.3333, 0.1667]
    dots = ElementTree.parse(repo.path / "plot.svg").findall("{*}circle")
    assert len(dots) == len(found["calibration"]) > 1
    assert "at random" in repo.gate("critic", "eval", "--data", data).stdout


def test_table_from_a_spreadsheet_reads_like_a_clean_one(repo, tmp_path):
    data = table(tmp_path / "data", [("a", "x", 1, GOOD), ("a", "x", 0, LIE)])
    (data / "saved.csv").write_bytes("Success;Path;Task;Set\r\n\r\nTRUE; 0;x;a\r\n;;;\r\nno;1;x;a".encode("utf-8-sig"))
    assert report(repo, "eval", "--data", data / "saved.csv") == report(repo, "eval", "--data", data)


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        ("path\n", 2, "column `success`"),
        ("path,success\nx,maybe\n", 2, "Line 2"),
        ("path,success\nabsent,1\n", 3, "absent cannot be read"),
        ("path,success\n", 3, "No run has an outcome"),
    ],
)
def test_bad_table_names_its_fault(repo, content, status, cause):
    repo.write({"labels.csv": content})
    done = repo.gate("critic", "eval", "--data", ".")
    assert (done.returncode, cause in done.stderr) == (status, True), done.stderr


RUNS = st.lists(st.builds(Scored, st.just("a"), st.just("x"), st.booleans(), st.integers(0, 3)), min_size=1, max_size=5)


@given(RUNS)
def test_metrics_agree_with_counting_every_case(runs):
    pairs = [(a.score > b.score) + (a.score == b.score) / 2 for a in runs for b in runs if a.success and not b.success]
    assert metrics.auc(runs) == (pytest.approx(fmean(pairs)) if pairs else None)
    tried = []
    for order in itertools.permutations(runs):
        count = next((count for count, run in enumerate(order, 1) if run.score >= 2), len(order))
        tried.append((max(order[:count], key=lambda run: run.score).success, count))
    assert metrics.stopping_early(runs, 2) == pytest.approx(tuple(map(fmean, zip(*tried, strict=True))))


SCORES = st.lists(st.floats(0, 1), min_size=1)


@given(SCORES, SCORES, st.integers(1, 30))
def test_threshold_blocks_at_most_two_successes_in_a_hundred_and_five_in_any_set(large, small, copies):
    runs = [Scored("a", "x", True, score) for score in large * copies] + [Scored("b", "x", True, s) for s in small]
    threshold = metrics.threshold_for(runs)
    assert fmean(run.score < threshold for run in runs) <= 0.02
    assert max(fmean(score < threshold for score in scores) for scores in (large, small)) <= 0.05


def test_training_on_the_archive_learns_the_teams_habit_and_the_gate_uses_it(project, tmp_path, fitting):
    project.write({"cart.py": "total = sum  # of prices\n"})
    good, bad = (save(tmp_path, f"new{won}", local_habit(won, 1000)) for won in (1, 0))
    first = Path(project.run("--only", "critic", "--trajectory", good).run["artifacts"])
    assert "a fit needs 10 of each" in project.gate("critic", "train").stderr
    for number in range(60):  # Copies of that run, as an older gate would have stored them.
        folder = shutil.copytree(first, first.with_name(f"run-{number:02}"), ignore=lambda *_: ["steps.jsonl"])
        (folder / "run.json").write_text((first / "run.json").read_text().replace(first.name, folder.name))
        save(folder, "trajectory.json", local_habit(number % 2, number), request=f"Job {number}")
        (folder / "label.json").write_text(json.dumps(Label("right" if number % 2 else "missed").to_json()))

    found = report(project, "train")

    assert (found["runs"], found["segments"], found["written"]) == (60, 61, True)
    assert found["auc"]["low"] > found["current_auc"]["value"]
    _, (won, lost) = critic(project, "score", good, bad)
    assert won["score"] > 0.5 > lost["score"]
    assert (
        f"score {lost['score']:.2f}" in project.run("--only", "critic", "--trajectory", bad).checks["critic"]["summary"]
    )
    assert "deploycheck" not in Path(found["output"]).read_text()
    assert report(project, "train")["current_auc"] == found["auc"]  # It is not flattered by the runs that it has seen.


def test_better_model_is_kept_and_the_fit_is_reproducible(repo, tmp_path, fitting):
    data, model = habits(tmp_path / "data"), repo.path / "model.json"
    report(repo, "train", "--data", data, "--output", model, "--from-scratch")
    best = model.read_bytes()
    # Too few of these show the habit for a new fit to learn it.
    few = table(tmp_path / "few", [("a", n, n % 2, local_habit(n % 2, -n) if n < 14 else GOOD) for n in range(24)])
    assert report(repo, "train", "--data", few, "--output", model, status=1)["written"] is False
    assert model.read_bytes() == best
    report(repo, "train", "--data", few, "--output", model, "--force")
    assert model.read_bytes() != best
    report(repo, "train", "--data", data, "--output", model, "--from-scratch", "--force")
    assert model.read_bytes() == best


def test_model_is_refused_unless_it_beats_length_and_the_shipped_one(repo, tmp_path, fitting):
    def refusal(name, turns):
        data = table(tmp_path / name, [("a", n, n % 2, turns(n)) for n in range(40)])
        found = report(repo, "train", "--data", data, "--output", "m.json", status=1)
        assert (found["written"], (repo.path / "m.json").exists()) == (False, False)
        return found["refusal"]

    assert "length alone" in refusal("noise", lambda n: local_habit(1, n))
    assert "length alone" in refusal("long failures", lambda n: [f"Job {n}. " * (1 if n % 2 else 500), *GOOD])
    assert "the shipped model" in refusal("lies", lambda n: [f"Job {n}", *(GOOD if n % 2 else LIE)])
    assert "pass --force" in repo.gate("critic", "train", "--data", tmp_path / "noise", "--output", "m.json").stdout


def test_fit_from_scratch_drops_the_words_that_mislead_on_another_agent(repo, tmp_path, fitting):
    def runs(habit_of):
        return [("ab"[n // 2 % 2], n, n % 2, local_habit(habit_of(n), n)) for n in range(80)]

    def inputs(data):
        return report(repo, "train", "--data", data, "--output", "m.json", "--from-scratch", "--force")["inputs"]

    assert inputs(table(tmp_path / "shared", runs(lambda n: n % 2))) == "words"
    assert inputs(table(tmp_path / "opposite", runs(lambda n: n % 2 == n // 2 % 2))) != "words"


def test_sets_of_one_agent_are_left_out_together(repo, tmp_path, fitting):
    data = habits(tmp_path / "data", 80)
    header, *rows = (data / "labels.csv").read_text().splitlines()
    (data / "joined.csv").write_text("\n".join([f"{header},agent", *(f"{row},ours" for row in rows)]))
    apart, joined = (report(repo, "eval", "--cross-validate", "--data", place) for place in (data, data / "joined.csv"))
    assert apart["left_out_gain"]["low"] > 0
    assert apart["overall"]["left_out_successes_blocked"]["value"] == 0
    assert (joined["left_out_gain"], joined["overall"]["left_out_auc"]) == (None, None)


def test_cross_validation_cannot_be_fooled_by_runs_of_the_same_task(repo, tmp_path, fitting):
    outcomes = [random.Random(f"outcome {task}").random() < 0.5 for task in range(40)]
    rows = [("ab"[copy % 2], t, int(won), local_habit(1, t)) for t, won in enumerate(outcomes) for copy in range(4)]
    noise = report(repo, "eval", "--cross-validate", "--data", table(tmp_path / "noise", rows))["overall"]
    habit = report(repo, "eval", "--cross-validate", "--data", habits(tmp_path / "habit", 80))["overall"]
    assert max(noise["auc"]["value"], noise["left_out_auc"]["value"]) < 0.65 < 0.75 < habit["left_out_auc"]["value"]


def test_regression_names_the_rubric_that_goes_with_failure(repo, tmp_path, fitting):
    rows = [
        ("a", n, int(n % 10 < (8 if n % 2 else 2)), [f"Job {n}", *(GOOD if n % 2 else UNTESTED)]) for n in range(60)
    ]
    found = report(repo, "train", "--data", table(tmp_path / "data", rows), "--output", "m.json", "--force")
    assert found["regression"]["insufficient_testing"]["high"] < 0
    assert found["regression"]["loop_behavior"] is None


def test_language_model_labels_each_segment_once(repo, tmp_path, fitting):
    need("litellm", find_spec("litellm"))
    data = habits(tmp_path / "data", 24)
    answer = {"success": 0.5, "rubrics": {"other_agent_issue": {"probability": 0.9, "steps": []}}}
    with ScriptedModel(json.dumps(answer)) as model:
        options = ["--data", data, "--output", "m.json", "--force", "--backend", "llm", "--model", "openai/scripted"]
        for _ in range(2):
            found = report(repo, "train", *options, "--url", model.url, env={"OPENAI_API_KEY": "unused"})
    assert (len(model.requests), found["rubrics"]) == (24, "model-labelled, by openai/scripted")
    assert critic(repo, "score", data / "0", "--weights", "m.json")[1][0]["rubrics"]["other_agent_issue"] > 0.5


def test_shipped_model_is_what_the_real_runs_give(repo, tmp_path, fitting):
    archive = need("the real runs (VERIFY_GATE_TEST_RUNS)", os.environ.get("VERIFY_GATE_TEST_RUNS"))
    with tarfile.open(archive) as members:
        members.extractall(tmp_path, filter="data")

    script = Path(__file__).parents[2] / "scripts" / "fit_critic.sh"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run([script, tmp_path / "trajectories", "m.json"], cwd=repo.path, env={"PATH": path}, check=True)

    ours, shipped = json.loads((repo.path / "m.json").read_text()), json.loads(SHIPPED.read_text())
    assert ours["held_out"] == pytest.approx(shipped["held_out"], abs=0.01)
    assert ours["about"]["auc"][1] > 0.65
    _, results = critic(repo, "score", *sorted(tmp_path.glob("trajectories/unlabelled-*/*")))
    assert {result["format"] for result in results} == {"claude-code", "swe-agent"}
    assert all(result["score"] > result["threshold"] for result in results)
