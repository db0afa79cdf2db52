"""The rules of real providers, enforced by a scripted server. This proves the protocol, and nothing about quality."""

import json
import sys
import warnings
from datetime import UTC, date, datetime, timedelta
from email.utils import format_datetime
from importlib.util import find_spec

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.api import Critic, GateError
from gate.system.llm.catalogue import DEFAULT_MODEL, retirement
from gate.system.retries import retry_after
from tests.support.repo import InProcess, need
from tests.support.scripted_model import Call, Raw, ScriptedModel
from tests.support.scripted_reviewer import BUGGY, SHOP, review
from tests.support.transcripts import GOOD, records, save

pytestmark = pytest.mark.slow

RETIRED = "anthropic/claude-sonnet-4-5-20250929"
SUBMIT = Call("submit_review", {"summary": "Fine.", "findings": []})
VERDICT = json.dumps({"success": 0.7, "rubrics": {}})


@pytest.fixture(autouse=True)
def _litellm():
    need("litellm", find_spec("litellm"))


@pytest.fixture
def reviewed(repo):
    repo.commit({".verify-gate.toml": "[tests]\nenabled = false\n"})
    repo.commit({"shop.py": SHOP, "long.txt": "".join(f"line {n} {'x' * 80}\n" for n in range(400))})
    repo.write({"shop.py": BUGGY})

    def run(server, model, *args):
        env = {"LLM_MODEL": model, "LLM_BASE_URL": server.url, "LLM_API_KEY": "key-for-the-script-1"}
        return review(InProcess(repo.path, repo.env), *args, env=env)

    return run


@pytest.fixture
def pauses(monkeypatch):
    """The waits are noted, and not made."""
    noted = []
    for module in ("gate.system.llm.client", "gate.critic.scoring.hosted"):
        monkeypatch.setattr(f"{module}.sleep", noted.append)
    monkeypatch.setenv("SCRIPT_KEY", "key-for-the-script-1")
    return noted


def score(server, model="openai/scripted", backend="llm", **settings):
    return Critic(backend, model=model, url=server.url, key_variable="SCRIPT_KEY", **settings).score(records(GOOD))


def claude(*content, stop="tool_use", prompt_tokens=100):
    usage = {"input_tokens": prompt_tokens, "output_tokens": 100}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    return Raw(200, message | {"content": list(content), "stop_reason": stop})


def use(call, number=0):
    return {"type": "tool_use", "id": f"call_{number}", "name": call.name, "input": call.arguments}


def chat(call, reason="tool_calls", **fields):
    function = {"name": call.name, "arguments": json.dumps(call.arguments)}
    message = {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"id": "c", "type": "function", "function": function}],
    }
    choice = {"index": 0, "message": message | fields, "finish_reason": reason}
    return Raw(200, {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]})


def refusal(text, status=400, **headers):
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": text}}
    return Raw(status, error, tuple((name.replace("_", "-"), value) for name, value in headers.items()))


def test_default_model_is_still_served():
    from gate.system.llm.loading import load_litellm

    assert DEFAULT_MODEL.partition("/")[2] in load_litellm().model_cost
    if warning := retirement(DEFAULT_MODEL, date.today()):
        warnings.warn(warning, stacklevel=1)
    assert "reached" not in (warning or "")


def test_doctor_warns_of_a_model_at_its_end_of_life(project):
    project.set_policy(f'[critic]\nbackend = "llm"\nmodel = "{RETIRED}"\n')
    done = project.gate("doctor", "--no-trial", env={"LLM_MODEL": RETIRED})
    warned = [line for line in done.stdout.splitlines() if "end of life" in line]
    assert [line.split()[:3] for line in warned] == [["warning", "model", "review,"], ["warning", "model", "critic:"]]
    assert "on 2026-11-30" in warned[0]
    assert (retirement(RETIRED, date(2026, 1, 1)), retirement("openai/unknown", date.today())) == (None, None)


def test_model_has_room_to_think_and_a_cut_off_answer_is_named_and_never_used(reviewed):
    def thinker(body):
        # Its tool call is well formed either way, as Claude's is when the cut falls inside a list.
        return claude(use(SUBMIT), stop="tool_use" if body["max_tokens"] > 20_000 else "max_tokens")

    with ScriptedModel(thinker) as server:
        roomy = reviewed(server, DEFAULT_MODEL)
        cramped = reviewed(server, DEFAULT_MODEL, "--max-answer-tokens", "5000")

    assert (roomy.status, roomy.verdict) == (0, "approve")
    assert (cramped.status, cramped.verdict, cramped.json["partial"], len(server.requests)) == (3, "comment", True, 3)
    assert "cut off, at its limit of 5,000 tokens" in cramped.json["gaps"][0]


def gemini(call, reason):
    content = {"role": "model", "parts": [{"functionCall": {"name": call.name, "args": call.arguments}}]}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return Raw(200, {"candidates": [{"content": content, "finishReason": reason}], "usageMetadata": usage})


@pytest.mark.parametrize(
    ("model", "turn", "said"),
    [
        (DEFAULT_MODEL, claude(use(SUBMIT), stop="refusal"), "a refusal"),
        ("gemini/gemini-2.5-pro", gemini(SUBMIT, "MAX_TOKENS"), "cut off"),
        ("gemini/gemini-2.5-pro", gemini(SUBMIT, "MALFORMED_FUNCTION_CALL"), "broke off"),
        ("openai/scripted", chat(SUBMIT, reason="insufficient_system_resource"), "broke off"),
    ],
)
def test_answer_that_the_provider_stopped_approves_nothing(pauses, reviewed, model, turn, said):
    with ScriptedModel(turn) as server:
        found = reviewed(server, model)
    assert (found.status, found.verdict, said in found.json["gaps"][0]) == (3, "comment", True), found


def test_room_for_the_answer_fits_the_model_the_budget_and_the_server(pauses):
    def short_context(body):
        return refusal("'max_tokens' is too large") if body["max_tokens"] > 10_000 else VERDICT

    with ScriptedModel(VERDICT) as server:
        score(server, "openai/gpt-4o", max_cost=10)
        score(server, price=15, max_cost=1)
        score(server, max_answer_tokens=777)
    with ScriptedModel(short_context) as small:
        assert score(small).value == 0.7

    assert [request.body["max_tokens"] for request in server.requests] == [16_384, 8192, 777]
    assert [request.body["max_tokens"] for request in small.requests] == [32_768, 16_384, 8192]


def test_critic_names_a_cut_off_answer(pauses):
    cut = claude({"type": "thinking", "thinking": "Hmm.", "signature": "s"}, stop="max_tokens")
    with ScriptedModel(cut) as server, pytest.raises(GateError, match="was cut off") as raised:
        score(server, DEFAULT_MODEL)
    assert ("max_answer_tokens" in raised.value.next_step, len(server.requests)) == (True, 1)


def test_signed_thinking_is_sent_back_until_the_conversation_is_edited(reviewed):
    def seen(messages):
        return str(len(json.dumps([block.get("content") for message in messages for block in message["content"]])))

    def signer(body):
        messages = body["messages"]
        for place, message in enumerate(messages):
            signatures = [block["signature"] for block in message["content"] if block["type"] == "thinking"]
            if signatures not in ([], [seen(messages[:place])]):
                return refusal("The thinking block is bound to a different conversation.")
        thinking = {"type": "thinking", "thinking": "Read on.", "signature": seen(messages)}
        call = Call("read_file", {"path": "long.txt", "end": 400}) if len(messages) < 36 else SUBMIT
        return claude(thinking, use(call, len(messages)))

    with ScriptedModel(signer) as server:
        found = reviewed(server, DEFAULT_MODEL)

    sent = [json.dumps(request.body) for request in server.requests]
    assert (found.verdict, "Read on." in sent[1], "Dropped to save room" in sent[-1]) == ("approve", True, True), found


DETAILS = [{"type": "reasoning.encrypted", "data": "opaque", "format": "google-gemini-v1"}]


@pytest.mark.parametrize(
    ("model", "given_fields", "sent_back"),
    [
        ("deepseek/deepseek-v4-pro", {"reasoning_content": "Hmm."}, {"reasoning_content": "Hmm."}),
        ("openai/behind-a-proxy", {"reasoning_content": "Hmm."}, {"reasoning_content": "Hmm."}),
        ("openrouter/google/any", {"reasoning": "Hmm.", "reasoning_details": DETAILS}, {"reasoning_details": DETAILS}),
        ("cerebras/gpt-oss-120b", {"reasoning": "Hmm."}, {}),
    ],
)
def test_reasoning_goes_back_in_the_field_that_the_provider_demands(reviewed, model, given_fields, sent_back):
    with ScriptedModel(chat(Call("list_files", {}), **given_fields), chat(SUBMIT)) as server:
        assert reviewed(server, model).verdict == "approve"
    (turn,) = (message for message in server.requests[1].body["messages"] if message["role"] == "assistant")
    assert {name: value for name, value in turn.items() if "reasoning" in name} == sent_back


@pytest.mark.parametrize("model", ["openai/scripted", DEFAULT_MODEL])
def test_rate_limit_is_waited_out_for_as_long_as_the_server_asks(pauses, reviewed, model):
    limits = [refusal("Slow down", 429, retry_after=str(seconds)) for seconds in (10, 90, 3)]
    with ScriptedModel(*limits, refusal("Overloaded", 529), SUBMIT) as server:
        assert reviewed(server, model).verdict == "approve"
    assert pauses == [10, 90, 3, 2]


def test_wait_that_cannot_help_is_not_made(pauses, reviewed):
    with ScriptedModel(refusal("Slow down", 429, retry_after="120")) as server:
        late = reviewed(server, "openai/scripted", "--timeout-minutes", "1")
    assert (late.status, "a wait of 120 s" in late.json["gaps"][0]) == (3, True), late
    for turn in (refusal("Tomorrow", 429, retry_after="86400"), refusal("You exceeded your current quota", 429)):
        with ScriptedModel(turn) as server, pytest.raises(GateError) as raised:
            score(server)
        assert "rate limit" in raised.value.next_step
    assert pauses == []


def test_server_that_stays_busy_is_given_a_minute(pauses):
    with ScriptedModel(Raw(429, {})) as server, pytest.raises(GateError, match="status 429"):
        score(server, "critic", "hosted")
    assert pauses == [2, 4, 8, 16, 32]


@given(st.text() | st.floats().map(str) | st.datetimes().map(format_datetime))
def test_retry_after_is_a_wait_or_nothing(text):
    assert 0 <= (retry_after({"Retry-After": text}) or 0) < float("inf")


def test_retry_after_may_be_a_date():
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert 3000 < retry_after({"retry-after": later}) <= 3600


def test_long_prompt_costs_what_litellm_says(reviewed):
    with ScriptedModel(claude(use(SUBMIT), prompt_tokens=120_000)) as server:
        cost = reviewed(server, "anthropic/claude-haiku-5-5").json["cost"]
    with ScriptedModel(SUBMIT) as server:
        tiered = reviewed(server, "dashscope/qwen-plus-latest")
    assert cost == pytest.approx(0.06, abs=0.001)
    assert (tiered.verdict, tiered.json["notices"]) == ("approve", [])


def test_call_to_claude_contacts_only_the_named_server_and_loads_no_env_file(repo, tmp_path):
    repo.write({".env": "PLANTED=1\n"})
    script = """
import os, sys
def refuse(event, args):
    if event == "socket.getaddrinfo" and args[0] != "127.0.0.1":
        print("looked up", args[0])
        raise OSError
sys.addaudithook(refuse)
from gate.api import Critic
Critic().score(sys.argv[1])
assert not {"litellm", "numpy", "openhands"} & set(sys.modules)
for model in ("openai/scripted", "together_ai/meta-llama/Llama-3-8b-chat-hf", sys.argv[3]):
    print(Critic("llm", model=model, url=sys.argv[2], key_variable="SCRIPT_KEY").score(sys.argv[1]).value)
print([name for name in os.environ if name.startswith(("LITELLM", "PLANTED"))])
"""
    with ScriptedModel(VERDICT) as server:
        words = [sys.executable, "-c", script, save(tmp_path, "t", GOOD), server.url, DEFAULT_MODEL]
        done = repo.call(*words, env={"SCRIPT_KEY": "key-for-the-script-1"})
    assert done.stdout == "0.7\n0.7\n0.7\n[]\n", done.stderr
