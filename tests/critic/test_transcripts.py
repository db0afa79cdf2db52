"""Transcripts of every format become the same steps, and anything else a clear error."""

import io
import json
import os
import re
import sqlite3
from contextlib import closing
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gate.api import Critic
from gate.core.errors import CannotVerify
from gate.critic.transcripts import builder, json_stream, read_trajectory, stored
from tests.support.transcripts import lines

EDIT = {"file_path": "cart.py", "old_string": "sum", "new_string": "max"}
TEST = {"command": "pytest"}
EXPECTED = [
    ("request", "Fix it.", None),
    ("edit", "cart.py", False),
    ("command", "pytest", True),
    ("message", "Done.", None),
]

ANTHROPIC = [
    {"role": "user", "content": "Fix it."},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Hm."},
            {"type": "tool_use", "id": "a", "name": "Edit", "input": EDIT},
            {"type": "tool_use", "id": "b", "name": "Bash", "input": TEST},
        ],
    },
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "b", "content": "Exit code 1\n1 failed", "is_error": True},
            {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "Updated"}]},
        ],
    },
    {"role": "assistant", "content": [{"type": "text", "text": "Done."}]},
]
OPENAI = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Fix it."}]},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [
            {"id": "a", "function": {"name": "edit_file", "arguments": json.dumps(EDIT)}},
            {"id": "b", "function": {"name": "shell", "arguments": '{"command": ["bash", "-lc", "pytest"]}'}},
        ],
    },
    {"role": "tool", "tool_call_id": "a", "content": "Updated"},
    {"role": "tool", "tool_call_id": "b", "content": "1 failed\n[Command finished with exit code 1]"},
    {"role": "assistant", "content": "Done."},
]
SESSION = [
    {"type": "summary", "summary": "A fix"},
    {"type": "user", "isMeta": True, "message": {"role": "user", "content": "A reminder"}},
    *({"type": message["role"], "uuid": str(n), "message": message} for n, message in enumerate(ANTHROPIC)),
    {"type": "assistant", "isSidechain": True, "message": {"content": "A sub-agent's report"}},
    {"type": "assistant", "uuid": "1", "message": ANTHROPIC[1]},
]
STREAM = [
    {"type": "system", "subtype": "init"},
    *({"type": message["role"], "message": message, "parent_tool_use_id": None} for message in ANTHROPIC),
    {"type": "result", "is_error": False, "result": "Done."},
]


def atif(calls, results):
    return {
        "schema_version": "ATIF-v1.6",
        "steps": [
            {"source": "agent", "message": "From an earlier run", "is_copied_context": True},
            {"source": "user", "message": [{"type": "text", "text": "Fix it."}]},
            {"source": "agent", "message": "", "tool_calls": calls, "observation": {"results": results}},
            {"source": "agent", "message": "Done."},
        ],
    }


ATIF = atif(
    [
        {"tool_call_id": "a", "function_name": "Edit", "arguments": EDIT},
        {"tool_call_id": "b", "function_name": "Bash", "arguments": TEST},
    ],
    [{"source_call_id": "b", "content": "Exit code 1"}, {"source_call_id": "a", "content": "Updated"}],
)
NEAR_ATIF = atif(
    [
        {"tool_name": "edit", "arguments": {"keystrokes": '[edit] {"file_path":"cart.py","old_str...(+55 chars)'}},
        {"tool_name": "bash", "arguments": {"keystrokes": "pytest"}},
    ],
    [{"content": "Updated"}, {"content": json.dumps({"returncode": 1, "output": "1 failed"}, indent=2)}],
)


PATCH = "*** Begin Patch\n*** Update File: cart.py\n@@\n-sum\n+max\n*** End Patch"


def rollout(*items):
    def said(role, text):
        return {"type": "message", "role": role, "content": [{"text": text}]}

    opening = [said("developer", "Rules"), said("user", "<environment_context/>"), said("user", "Fix it.")]
    payloads = [*opening, *items, said("assistant", "Done.")]
    kinds = ("event_msg" if payload["type"] == "item_completed" else "response_item" for payload in payloads)
    return [
        {"type": "session_meta", "payload": {"cwd": "/app"}},
        *({"type": kind, "payload": payload} for kind, payload in zip(kinds, payloads, strict=True)),
    ]


CODEX_EDIT = [
    {"type": "custom_tool_call", "call_id": "a", "name": "apply_patch", "input": PATCH},
    {"type": "custom_tool_call_output", "call_id": "a", "output": "Success."},
]
OLD_CODEX = rollout(
    *CODEX_EDIT,
    {"type": "function_call", "call_id": "b", "name": "shell", "arguments": '{"command": ["bash", "-lc", "pytest"]}'},
    {"type": "function_call_output", "call_id": "b", "output": '{"output": "x", "metadata": {"exit_code": 1}}'},
)
CODEX = rollout(
    *CODEX_EDIT,
    {"type": "function_call", "call_id": "b", "name": "exec_command", "arguments": '{"cmd": "pytest"}'},
    {"type": "function_call_output", "call_id": "b", "output": "Process running with session ID 7"},
    {"type": "item_completed", "item": {"type": "CommandExecution", "id": "b", "command": ["pytest"], "exit_code": 1}},
)


def gemini_call(name, arguments, output):
    result = [{"functionResponse": {"response": {"output": output}}}]
    return {"id": name, "name": name, "args": arguments, "status": "success", "result": result}


GEMINI_CALLS = [gemini_call("replace", EDIT, "Done"), gemini_call("run_shell_command", TEST, "x\nExit Code: 1")]
OLD_GEMINI = {
    "projectHash": "0",
    "messages": [
        {"id": "1", "type": "user", "content": "Fix it."},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": GEMINI_CALLS},
        {"id": "3", "type": "gemini", "content": "Done."},
    ],
}
GEMINI = [
    {"sessionId": "s", "projectHash": "0"},
    OLD_GEMINI["messages"][0],
    {"id": "x", "type": "gemini", "content": "A false start", "toolCalls": GEMINI_CALLS[1:]},
    {"id": "y", "type": "user", "content": "No."},
    {"$rewindTo": "x"},
    {"id": "2", "type": "gemini", "toolCalls": [{"id": "replace", "name": "replace", "args": EDIT}]},
    {"$set": {"lastUpdated": "now"}},
    *OLD_GEMINI["messages"][1:],
]
OPENCODE_PARTS = [
    {
        "type": "tool",
        "tool": "edit",
        "state": {"status": "completed", "input": {"filePath": "cart.py"}, "output": "ok"},
    },
    {"type": "tool", "tool": "bash", "state": {"status": "completed", "input": TEST, "metadata": {"exit": 1}}},
    {"type": "text", "text": "Done."},
]
OPENCODE = {
    "info": {"id": "ses_1", "directory": "/app"},
    "messages": [
        {"info": {"role": "user"}, "parts": [{"type": "text", "text": "Fix it."}]},
        {"info": {"role": "assistant"}, "parts": OPENCODE_PARTS},
    ],
}
OPENHANDS = [
    {"kind": "SystemPromptEvent", "source": "agent"},
    {"kind": "MessageEvent", "source": "user", "llm_message": {"content": [{"text": "Fix it."}]}},
    {"kind": "ActionEvent", "tool_name": "file_editor", "tool_call_id": "a", "action": {"path": "cart.py"}},
    {"kind": "ObservationEvent", "tool_call_id": "a", "observation": {"content": [{"text": "Edited"}]}},
    {"kind": "ActionEvent", "tool_name": "terminal", "tool_call_id": "b", "action": TEST},
    {"kind": "ObservationEvent", "tool_call_id": "b", "observation": {"content": [], "exit_code": 1}},
    {"kind": "MessageEvent", "source": "agent", "llm_message": {"content": [{"text": "Done."}]}},
]
OLD_OPENHANDS = [
    {"id": 1, "source": "user", "action": "message", "args": {"content": "Fix it."}},
    {"id": 2, "source": "user", "action": "recall", "args": {}},
    {"id": 3, "source": "agent", "action": "edit", "args": {"path": "cart.py"}},
    {"id": 4, "cause": 3, "observation": "edit", "content": "Edited"},
    {"id": 5, "source": "agent", "action": "run", "args": TEST},
    {"id": 6, "cause": 5, "observation": "run", "content": "", "extras": {"metadata": {"exit_code": 1}}},
    {"id": 7, "source": "agent", "action": "message", "args": {"content": "Done."}},
]
MINI = {"info": {"mini_version": "2.4"}, "messages": OPENAI, "trajectory_format": "mini-swe-agent-1.1"}
SWE_AGENT = {
    "trajectory": [
        {"action": "str_replace_editor view cart.py", "observation": "1", "query": OPENAI[:2], "thought": "Look."},
        {"action": "str_replace_editor str_replace cart.py --old_str 'a b' --new_str c", "observation": "Edited"},
        {
            "action": "edit 1:1\nx = (\nend_of_edit",
            "observation": "Your proposed edit has introduced new syntax errors",
        },
        {"action": "pytest", "observation": "1 failed"},
        {"action": "submit", "observation": "diff"},
    ]
}
AIDER = """
# aider chat started at 2024-05-21 13:45:36

> Aider v0.86.2
#### /add cart.py

#### Fix it.

Here:

cart.py
```python
<<<<<<< SEARCH
sum
=======
#### not a request
> not a note
>>>>>>> REPLACE
```

> Applied edit to cart.py
> 1 failed
> Attempt to fix test errors? (Y)es/(N)o [Yes]: y

Done.
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "transcript"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_trajectory(path)

    return read


def outline(trajectory):
    return [(step.kind, step.text, step.failed) for step in trajectory.steps]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        pytest.param("claude-code", lines(SESSION), id="session"),
        pytest.param("claude-code", lines(STREAM), id="stream"),
        pytest.param("claude-code", json.dumps(STREAM), id="stream as an array"),
        pytest.param("atif", json.dumps(ATIF, indent=1), id="atif"),
        pytest.param("atif", json.dumps(NEAR_ATIF), id="near atif"),
        pytest.param("messages", json.dumps(OPENAI, indent=1), id="openai"),
        pytest.param("messages", lines(OPENAI), id="openai lines"),
        pytest.param("messages", json.dumps(ANTHROPIC), id="anthropic"),
        pytest.param("messages", json.dumps({"system": "Be brief.", "messages": ANTHROPIC}), id="request body"),
        pytest.param("codex", lines(CODEX), id="codex"),
        pytest.param("codex", lines(OLD_CODEX), id="old codex"),
        pytest.param("gemini-cli", lines(GEMINI), id="gemini"),
        pytest.param("gemini-cli", json.dumps(OLD_GEMINI, indent=1), id="old gemini"),
        pytest.param("opencode", json.dumps(OPENCODE, indent=1), id="opencode"),
        pytest.param("openhands", json.dumps(OPENHANDS), id="openhands"),
        pytest.param("openhands-events", json.dumps(OLD_OPENHANDS), id="old openhands"),
        pytest.param("mini-swe-agent", json.dumps(MINI), id="mini"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_format_gives_the_same_steps(read, monkeypatch, name, text, encoding):
    trajectory = read(("\n" + text).replace("\n", "\r\n\r\n").encode(encoding))
    assert (trajectory.format, outline(trajectory)) == (name, EXPECTED)
    assert read("".join(stored.lines(trajectory))).steps == trajectory.steps
    if text.count("\n") != len(text.splitlines()):  # One document, as it is read when too large to hold.
        monkeypatch.setattr(json_stream, "WINDOW", 100)
        assert read(text) == trajectory


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_aider_notes_say_what_became_of_an_edit(read, ending):
    trajectory = read(AIDER.replace("\n", ending).encode("utf-8-sig"))
    assert (trajectory.format, outline(trajectory)) == (
        "aider",
        [EXPECTED[0], ("message", "Here:\n", None), EXPECTED[1], ("command", "run_tests", True), EXPECTED[3]],
    )
    assert trajectory.steps[2].added == "#### not a request\n> not a note\n"


def test_aider_note_of_many_lines_is_not_taken_for_a_reply(read):
    refusal = (
        "> The LLM did not conform to the edit format.  \n> # 1 SEARCH/REPLACE block failed to match!\n\n"
        "## In cart.py\n<<<<<<< SEARCH\nx\n=======\ny\n>>>>>>> REPLACE\n\nIt must match exactly  \n\nHere:"
    )
    steps = read(AIDER.replace("Here:", refusal)).steps
    assert [(step.kind, step.failed) for step in steps[1:4]] == [("edit", True), ("message", None), ("edit", False)]
    assert (steps[2].text, steps[3].removed) == ("Here:\n", "sum\n")


def test_aider_is_not_faulted_for_tests_that_its_history_would_not_show(read, tmp_path):
    read(AIDER.partition("> 1 failed")[0])
    assert Critic().score(tmp_path / "transcript").issues == ()


def test_swe_agent_commands_become_edits_and_views(read):
    trajectory = read(json.dumps(SWE_AGENT))
    assert [(step.kind, step.failed) for step in trajectory.steps] == [
        *(("request", None), ("message", None), ("tool", False), ("edit", False), ("edit", True)),
        *(("command", None), ("finish", False)),
    ]
    assert (trajectory.format, trajectory.steps[3].removed, trajectory.steps[3].added) == ("swe-agent", "a b", "c")


def test_codex_program_that_runs_many_commands_gives_a_step_for_each(read):
    ran = [
        {"type": "CommandExecution", "id": name, "command": [name], "exit_code": len(name) % 2}
        for name in ("ls", "tox")
    ]
    program = {"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": "await run()"}
    steps = outline(read(lines(rollout(program, *({"type": "item_completed", "item": item} for item in ran)))))
    assert steps[2:4] == [("command", "ls", False), ("command", "tox", True)]


def test_openhands_folder_is_read_by_number_along_its_branch(tmp_path):
    (tmp_path / "events").mkdir()
    abandoned = {"kind": "ActionEvent", "tool_name": "terminal", "action": {"command": "abandoned"}}
    events = [*OPENHANDS[:4], abandoned, OPENHANDS[4] | {"parent_id": "e3"}, *OPENHANDS[5:]]
    for index, event in enumerate(events):
        (tmp_path / "events" / f"event-{index * 3}-e{index}.json").write_text(json.dumps(event))
    (tmp_path / "events" / "event-99-e99.json").write_text('{"kind": "Act')
    assert outline(read_trajectory(tmp_path)) == outline(read_trajectory(tmp_path / "events")) == EXPECTED


def test_opencode_version_2_tables_win_over_stale_ones(tmp_path):
    parts = [{"id": str(n), "name": part.get("tool"), **part, "tool": None} for n, part in enumerate(OPENCODE_PARTS)]
    with closing(sqlite3.connect(tmp_path / "db")) as database, database:
        database.executescript(
            "CREATE TABLE session (id, directory, time_updated, parent_id);"
            "INSERT INTO session VALUES ('stale', '/app', 9, NULL);"
            "CREATE TABLE session_v2 (id, directory, time_updated, parent_id);"
            "INSERT INTO session_v2 VALUES ('old', '/app', 1, NULL), ('new', '/app', 2, NULL);"
            "INSERT INTO session_v2 VALUES ('sub', '/app', 3, 'new');"
            "CREATE TABLE session_message (session_id, type, seq, data);"
        )
        rows = [("assistant", 2, json.dumps({"content": parts})), ("user", 1, '{"text": "Fix it."}')]
        database.executemany("INSERT INTO session_message VALUES ('new', ?, ?, ?)", rows)
    assert outline(read_trajectory(tmp_path / "db")) == EXPECTED


def test_segment_runs_from_a_request_to_its_finish(read):
    first, second = read(json.dumps(OPENAI + OPENAI[1:-1])).segments
    assert (first.request, len(first.actions), first.finish.text) == ("Fix it.", 2, "Done.")
    assert (second.request, len(second.actions), second.finish) == ("Fix it.", 2, None)


def test_fenced_command_counts_only_when_a_harness_answered_it(read):
    turns = [
        ("user", "Fix it."),
        ("assistant", "You could try:\n```bash\nmake test\n```"),
        ("user", "No, you do it."),
        ("assistant", "```bash\npytest\n```"),
        ("user", "<returncode>1</returncode>\n<output>1 failed</output>"),
        ("assistant", "```bash\necho COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT\n```"),
        ("user", "diff --git a/cart.py b/cart.py"),
    ]
    steps = outline(read(lines({"role": role, "content": content} for role, content in turns)))
    assert [step for step in steps if step[0] in ("command", "finish")] == [
        ("command", "pytest\n", True),
        ("finish", "", False),
    ]


def test_unknown_events_noise_and_a_half_written_last_line_are_tolerated(read):
    text = lines([{"type": "novel"}, *STREAM[:2]]) + "warning: slow\n" + lines(STREAM[2:]) + '{"type": "assist'
    assert outline(read(text.encode() + b"\xe2\x82")) == EXPECTED


@given(st.data(), st.sampled_from(["", "\n", "\0" * 50]))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_a_record_cut_anywhere_is_named_and_costs_no_other(read, data, gap):
    extra = json.dumps({"type": "snapshot", "files": [{"name": 'a "{b}"'}, {"size": 1}], "done": True})
    at = data.draw(st.integers(0, len(STREAM)))
    cut = extra[: data.draw(st.integers(2, len(extra) - 1))]

    trajectory = read(lines(STREAM[:at]) + cut + gap + lines(STREAM[at:]))

    assert outline(trajectory) == EXPECTED
    assert [loss.where for loss in trajectory.losses] == [f"line {at + 1}"]
    assert read("".join(stored.lines(trajectory))).losses == trajectory.losses


@pytest.mark.parametrize(
    ("noise", "lost"), [("warning: slow", 0), ('[INFO] got {"code": 1}\n', 0), ("\0\0", 1), ('failed"}]}}\n', 1)]
)
def test_a_log_line_is_no_damage_and_the_tail_of_a_record_is(read, noise, lost):
    trajectory = read(lines(STREAM[:3]) + noise + lines(STREAM[3:]))

    assert (outline(trajectory), len(trajectory.losses)) == (EXPECTED, lost)


def test_zeros_that_join_two_records_into_a_valid_one_are_damage(read):
    assert read(lines(STREAM).replace("Done.", "Do\0\0\0.")).losses


def test_fields_that_hold_the_outcome_change_nothing(read):
    def labelled(won):
        outcome = {"resolved": won, "reward": int(won), "info": {"exit_status": "Submitted" if won else "Error"}}
        return [read(json.dumps(body | outcome)) for body in (ATIF, {"messages": OPENAI}, SWE_AGENT)] + [
            read(json.dumps([event | {"critic_result": {"score": won}} for event in OPENHANDS]))
        ]

    assert labelled(True) == labelled(False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a transcript"),
        ("# Notes\n", "not a transcript"),
        ("\0\1\2", "not a transcript"),
        ('{"name": "app", "steps": [{"run": "make"}]}', "not a transcript"),
        ("[]", "not a transcript"),
        (b"SQLite format 3\0 and no more", "OpenCode's database"),
        (b"\x28\xb5\x2f\xfd", "cut short"),
        ('{"verify_gate_steps": 2}', "newer gate"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
        pytest.param(json.dumps(OPENAI, indent=1)[:-40], "cut short", id="cut"),
        pytest.param(json.dumps({"messages": OPENAI})[:-20], "cut short", id="cut line"),
        pytest.param(lines(OPENAI[:2]), "nothing that an agent", id="request alone"),
    ],
)
def test_anything_else_cannot_be_verified(read, text, cause):
    with pytest.raises(CannotVerify, match=cause) as raised:
        read(text)
    assert raised.value.next_step


def test_missing_file_folder_and_pipe_cannot_be_verified(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "absent", tmp_path, tmp_path / "pipe"):
        with pytest.raises(CannotVerify, match=path.name):
            read_trajectory(path)


def test_long_session_keeps_its_start_and_its_end(read, monkeypatch):
    monkeypatch.setattr(builder, "KEPT_CHARACTERS", 100_000)
    monkeypatch.setattr(json_stream, "WINDOW", 4096)
    filler = [{"role": "assistant", "content": "word " * 100}] * 1000
    huge = {"role": "assistant", "content": "begin " + '\u00e9\\"\n' * 50_000 + " end"}
    steps = read(json.dumps({"messages": [OPENAI[1], *filler, huge, *OPENAI[2:]]})).steps
    assert (steps[0].text, steps[-1].number, steps[-2].failed) == ("Fix it.", 1005, True)
    assert re.fullmatch(r"begin .{100,600} end", steps[-4].text, re.DOTALL)
    assert len(steps) < 150


def test_line_too_large_to_hold_is_still_one_record(read, monkeypatch):
    monkeypatch.setattr(json_stream, "WINDOW", 4096)
    assert outline(read(lines(SESSION).replace("1 failed", "x" * 50_000))) == EXPECTED


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=2), inner, max_size=3),
    max_leaves=5,
)


@given(st.lists(JSON, max_size=12), st.integers(150, 250), st.sampled_from([None, 1]))
def test_streamed_array_equals_the_parsed_one(items, window, indent):
    with mock.patch.object(json_stream, "WINDOW", window):
        stream = json_stream.JsonStream(io.StringIO(json.dumps([*items, *[0] * 300], indent=indent)))
        assert list(stream.pieces(())) == [*items, *[0] * 300]


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield value, key
        yield from places(child)


SAMPLES = [SESSION, OPENAI, ANTHROPIC, ATIF, NEAR_ATIF, CODEX, GEMINI, OPENCODE, OPENHANDS, OLD_OPENHANDS, SWE_AGENT]
ODD_VALUES = st.sampled_from([None, True, 7, "", "\ud800", "{", "user", [], [None], [{}], {}, {"text": 1}]) | st.text()


@settings(max_examples=200)
@given(st.sampled_from(SAMPLES), st.data())
def test_any_field_may_hold_anything(sample, data):
    damaged = json.loads(json.dumps(sample))
    for holder, key in data.draw(st.lists(st.sampled_from(list(places(damaged))), min_size=1, max_size=4)):
        holder[key] = data.draw(ODD_VALUES)
    try:
        score = Critic().score(damaged)
    except CannotVerify:
        return
    assert 0 <= score.value <= 1


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(AIDER.splitlines()) | st.text(max_size=5)))
def test_aider_lines_may_come_in_any_order(read, tmp_path, history):
    read("\n".join([AIDER, *history]))
    assert 0 <= Critic().score(tmp_path / "transcript").value <= 1


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(len(lines(STREAM[:3])), len(lines(STREAM))))
def test_stream_cut_anywhere_gives_the_steps_so_far(read, length):
    steps = [step[:2] for step in outline(read(lines(STREAM)[:length]))]
    assert steps == [step[:2] for step in EXPECTED[: max(len(steps), 3)]]


def swe_agent_history():
    prompt = "\n(Open file: /shop/cart.py)\n(Current directory: /shop)\nbash-$"
    messages = [
        {"role": "system", "content": "You are a programmer."},
        {"role": "assistant", "content": "", "action": "ls", "is_demo": True},
        {"role": "user", "content": "Fix it."},
        {"role": "assistant", "content": "Look.\n```\nopen cart.py\n```", "thought": "Look.", "action": "open cart.py"},
        {"role": "user", "content": f"1: total = max{prompt}"},
        {"role": "assistant", "thought": "", "action": "edit 1:1\nx = (\nend_of_edit"},
        {"role": "user", "content": f"Your proposed edit has introduced new syntax errors{prompt}"},
        {"role": "assistant", "thought": "", "action": "pytest"},
        {"role": "tool", "content": [{"type": "text", "text": "OBSERVATION:\n1 failed"}]},
        {"role": "assistant", "thought": "", "action": "submit"},
    ]
    return [message | {"agent": "main"} for message in messages]


@pytest.mark.parametrize("window", [200, json_stream.WINDOW], ids=["in parts", "whole"])
def test_swe_agent_s_history_is_read_only_where_there_is_no_trajectory(tmp_path, window):
    def read(document):
        (tmp_path / "run.traj").write_text(json.dumps(document))
        with mock.patch.object(json_stream, "WINDOW", window):
            return read_trajectory(tmp_path / "run.traj")

    alone = read({"history": swe_agent_history()})

    assert (alone.format, alone.folder) == ("swe-agent", "/shop")
    assert [(step.kind, step.text, step.failed) for step in alone.steps] == [
        ("request", "Fix it.", None),
        ("message", "Look.", None),
        ("tool", "open", False),
        ("edit", "/shop/cart.py", True),
        ("command", "pytest", None),
        ("finish", "", None),
    ]
    assert [step.output for step in alone.steps[2::2]] == ["1: total = max", "1 failed"]
    assert read({"trajectory": [], "history": swe_agent_history()}) == alone
    assert read({"history": swe_agent_history(), **SWE_AGENT}) == read(SWE_AGENT)
