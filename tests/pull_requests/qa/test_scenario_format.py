"""The scenario format, expectations, and what counts as running the software."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.errors import UsageError
from gate.core.policy_parser import parse_policy
from gate.pull_requests.qa.expectations import Seen, misses
from gate.pull_requests.qa.scenario import Plan, Scenario, Setup, Step
from gate.pull_requests.qa.scenario_files import parse_scenarios, read_scenario, write_scenarios
from gate.pull_requests.qa.spoiling import unit_tests
from gate.pull_requests.qa.substance import command_uses
from tests.support.qa_projects import API, SCENARIOS, scenario_file
from tests.support.repo import ROOT

CLEAN = API.files[SCENARIOS]
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=12).filter(str.strip)
KEYS = st.sampled_from([*Step.__dataclass_fields__, *Scenario.__dataclass_fields__])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)


def parse(text):
    return parse_scenarios(text if isinstance(text, bytes) else text.encode(), "main.toml")


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("request =", "Request =").replace("has_headers", "Has-Headers").replace("body =", "BODY ="),
        CLEAN.replace("version = 1\n", ""),
    ],
    ids=["bom", "utf-16", "crlf", "case", "no version"],
)
def test_variants_read_like_the_clean_file(variant):
    assert parse(variant) == parse(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no scenario"),
        ("[[scenarios]", "not valid TOML"),
        ("version = 2\nnew_key = 1", "Upgrade verify-gate"),
        (scenario_file({"run": "x", "contain": "y"}), "Did you mean `contains`?"),
        (scenario_file({"run": "x", "visit": "/"}), "exactly one action"),
        (scenario_file({"run": "x", "status": 200}), "means nothing for `run`"),
        (scenario_file({"request": "/", "exit": 0}, start="x"), "means nothing for `request`"),
        (scenario_file({"run": "x", "contains": ""}), "says nothing"),
        (scenario_file({"run": "x", "matches": "(?=y)"}), "invalid pattern"),
        (scenario_file({"run": "x", "json": "{"}), "is not JSON"),
        (scenario_file({"request": "/"}), "needs a server"),
        (scenario_file({"request": "GET https://example.com/"}, start="x"), "only to the server that it started"),
        (scenario_file({"click": "a"}, start="x"), "Put a `visit` step before it"),
        (scenario_file({"run": "x"}) + 'setup = ["make"]', "Move it above the first"),
        (scenario_file({"run": "x"}) * 2, "two scenarios are named"),
    ],
)
def test_a_mistake_is_named_with_its_fix(text, message):
    with pytest.raises(UsageError) as raised:
        parse(text)

    assert raised.value.cause.startswith("main.toml")
    assert message in f"{raised.value.cause} {raised.value.next_step}"


def test_the_manuals_examples_are_valid():
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/qa.md").read_text(), re.S)

    assert {step.kind for text in examples for plan in parse(text) for step in plan.scenario.steps} > {"run", "visit"}


@pytest.mark.parametrize("table", [{"scenarios": "../up"}, {"scenarios": "."}, {"network": "open"}])
def test_bad_settings_are_refused(table):
    with pytest.raises(UsageError, match=f"qa.{next(iter(table))}"):
        parse_policy({"qa": table}, ".verify-gate.toml")


@given(command=TEXT, expected=TEXT, header=TEXT)
@settings(max_examples=50)
def test_what_is_saved_reads_back_the_same(command, expected, header):
    steps = (Step(run=command, exit=0, equals="", lacks=(expected,)), Step(request="/", headers={header: expected}))
    plans = [Plan(Setup((command,), {"NAME": expected}), Scenario("name", steps, start=command))]

    assert parse(write_scenarios(plans)) == plans


def test_a_models_empty_parameters_are_left_out():
    step = {"run": "tool", "visit": "", "value": "", "status": None, "equals": ""}

    assert read_scenario({"name": "name", "ready": "", "steps": [step]}) == Scenario("name", (Step("tool", equals=""),))


@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_whatever_a_model_sends_is_a_scenario_or_a_clear_refusal(step):
    try:
        scenario = read_scenario({"name": "name", "start": "serve", "steps": [{"run": "tool"} | step]})
    except UsageError as error:
        assert "scenario" in error.cause  # noqa: PT017
    else:
        assert scenario.steps[0].describe()


@pytest.mark.parametrize(
    ("expectation", "output", "is_met"),
    [
        ({"equals": "a\nb"}, "\x1b[31ma\x1b[0m\r\nb\r\n", True),
        ({"matches": "^b$"}, "a\nb\nc", True),
        ({"lacks": ("b",)}, "abc", False),
        ({"json": '{"a": {"b": 1}}'}, '{"a": {"b": 1.0, "c": 2}}', True),
        ({"json": '{"a": true}'}, '{"a": 1}', False),
        ({"json": '{"a": null}'}, "{}", False),
        ({"json": "[1]"}, "[1, 2]", False),
        ({"json": "{}"}, "<html>", False),
        ({"save": {"ID": r"\d+"}}, "none", False),
    ],
)
def test_expectations(expectation, output, is_met):
    assert (misses(Step(run="tool", **expectation), Seen(0, output)) == []) == is_met


@pytest.mark.parametrize(
    ("command", "use"),
    [
        ("tally 1 2 2>&1 | grep total", "software"),
        ('test "$(tally 1)" = 1', "software"),
        ("cd src && LANG=C uv run tally test", "software"),
        ("python -m tally", "software"),
        ("./test-data.sh", "software"),
        ("LANG=C ./bin/find tea", "software"),
        ("/usr/bin/find .", "nothing"),
        ("python -c 'import inspect, tally; print(inspect.getsource(tally))'", "nothing"),
        ("python -c 'import tally; print(tally.total([]))'", "software"),
        ("python - <<'END'\nfrom tally import total\nEND", "software"),
        ("CI=1 uv run python -m pytest -q | tail -1", "tests"),
        (".venv/bin/pytest", "tests"),
        ("uv run .venv/bin/pytest", "tests"),
        ("bash -c 'npm run test:unit'", "tests"),
        ("python tests/test_tally.py", "tests"),
        ("if [ -f tally.py ]; then echo 'tally; works'; fi", "nothing"),
        ("python3 -c 'print(5)'", "nothing"),
        ("cat > note <<END\ntally\nEND", "nothing"),
        ("# tally\ngit diff HEAD >&2", "nothing"),
    ],
)
def test_what_a_command_is_for(command, use):
    uses = set(command_uses(command, ["src/tally.py"]))

    assert next(each for each in ("software", "tests", "nothing") if each in uses) == use


@given(st.text("ab '\"$()<|;\n\\-cEsh=#", max_size=30))
def test_any_command_can_be_classified(command):
    assert set(command_uses(command, [])) <= {"software", "tests", "nothing"}


def test_unit_tests_are_known_by_their_names():
    tests = ["tests/test_lib.c", "a_test.go", "src/a.spec.tsx", "test/cli.js", "src/CartTest.java", "shop/tests.py"]
    others = ["latest.py", "src/contest.c", "tests/data/input.py", "tests/input.json", "testing.go"]

    assert unit_tests(tests + others) == tests
