"""What agents call their tools, and how their harnesses say that a call failed."""

import re
from typing import NamedTuple

from gate.core.regex import regex
from gate.core.trajectory import StepKind
from gate.critic.transcripts.records import Record, as_records, as_text

# Compared in lower case, without punctuation.
_SHELLS = {
    *("bash", "bashcommand", "bashrun", "exec", "execcommand", "executebash", "executecommand", "localshell", "run"),
    *("runbash", "runcommand", "runshell", "runshellcommand", "runterminalcmd", "sh", "shell", "shellcommand"),
    *("terminal", "bashexecute"),
}
_EDITORS = {
    *("applydiff", "applypatch", "create", "createfile", "edit", "editfile", "fileeditor", "multiedit", "notebookedit"),
    *("patch", "replace", "replaceinfile", "searchreplace", "strreplace", "strreplacebasededittool"),
    *("strreplaceeditor", "texteditor", "write", "writefile", "writetofile"),
}
_NOTEBOOKS = {"executeipythoncell", "runipython"}
_OLD_TEXT = ("old_string", "old_str", "oldString", "old_text")
_NEW_TEXT = ("new_string", "new_str", "newString", "new_text", "file_text", "content", "new_source")
_PATCHED_FILE = regex(r"^\*\*\* (?:Add|Update|Delete) File: (.*)$", re.MULTILINE)
_FINISHERS = {"attemptcompletion", "finish", "marktaskcomplete", "submit", "taskcomplete"}
_SUBMIT_COMMAND = regex(r"\s*echo\s+['\"]?(COMPLETE_TASK_AND_SUBMIT|MINI_SWE_AGENT)_FINAL_OUTPUT")
# Some converters flatten the arguments into one string, and cut it short.
_QUOTED_PATH = regex(r'"(?:file_path|path)":\s*"([^"]+)"')

_EXIT_CODE_AT_START = regex(
    r"""\s*(?: <returncode> | \{\s*"(?:returncode|exit_code)":\s* | (?:Error:\ )?\(?exit[ _]code:?\ ) (-?\d{1,9})""",
    re.IGNORECASE | re.VERBOSE,
)
_EXIT_CODE_LINE = regex(
    r"^\[?(?:(?:The )?command (?:finished|completed) with exit code|Process exited with code|exit[ _]code:?)"
    r" (-?\d{1,9})\.?\]?\r?$",
    re.IGNORECASE | re.MULTILINE,
)
_TOOL_ERROR = regex(r"\s*(?:error\b|<tool_use_error>|apply_patch verification failed)", re.IGNORECASE)


class Call(NamedTuple):
    kind: StepKind
    text: str
    target: str = ""
    removed: str = ""
    added: str = ""


def describe_call(name: str, arguments: Record) -> list[Call]:
    """One call, or one for each file of a patch."""
    key = re.sub(r"[^a-z]", "", name.lower().rpartition("__")[2])  # MCP tools are named mcp__server__tool
    flattened = _QUOTED_PATH.search(_first(arguments, "keystrokes"))
    path = _first(arguments, "file_path", "path", "filePath", "absolute_path", "notebook_path", "target_file")
    path = path or (flattened[1] if flattened else "")
    if key in _SHELLS:
        command = _first(arguments, "command", "cmd", "keystrokes")
        if command.lstrip().startswith("apply_patch") and (edits := _patch_edits(command)):
            return edits
        return [Call("finish", "") if is_submission(command) else Call("command", command)]
    if key in _NOTEBOOKS:
        return [Call("command", f"python - <<'CELL'\n{_first(arguments, 'code')}\nCELL")]
    if key in _EDITORS and arguments.get("command") != "view":
        parts = as_records(arguments.get("edits")) or [arguments]
        removed, added = ("\n".join(_first(part, *names) for part in parts) for names in (_OLD_TEXT, _NEW_TEXT))
        patch = _first(arguments, "patch", "patchText", "input", "keystrokes")
        return _patch_edits(patch) or [Call("edit", path, removed=removed, added=added)]
    if key in _FINISHERS:
        return [Call("finish", _first(arguments, "message", "final_thought", "result", "summary"))]
    return [Call("tool", name, path or _first(arguments, "pattern", "query", "url"))]


def diff_edit(path: str, diff: str) -> Call:
    lines = diff.splitlines()
    removed, added = (
        "\n".join(line[1:] for line in lines if line.startswith(sign) and not line.startswith(sign * 3 + " "))
        for sign in "-+"
    )
    return Call("edit", path, removed=removed, added=added)


def _patch_edits(patch: str) -> list[Call]:
    parts = _PATCHED_FILE.split(patch)
    return [diff_edit(path.strip(), body) for path, body in zip(parts[1::2], parts[2::2], strict=True)]


def is_submission(command: str) -> bool:
    """mini-swe-agent has no tool for finishing: it echoes a marker."""
    return bool(_SUBMIT_COMMAND.match(command))


def call_failed(kind: StepKind, output: str, flagged: bool | None) -> bool | None:
    """`flagged` is the transcript's own error flag, where the format has one."""
    if flagged:
        return True
    if kind != "command":
        return bool(_TOOL_ERROR.match(output))
    found = _EXIT_CODE_AT_START.match(output)
    codes = [found[1]] if found else _EXIT_CODE_LINE.findall(output)
    if not codes:
        return flagged
    # Harnesses report -1 for a command that is still running or was never started.
    return None if codes[-1] == "-1" else int(codes[-1]) != 0


def _first(arguments: Record, *names: str) -> str:
    for name in names:
        value = arguments.get(name)
        if isinstance(value, list):  # an argument vector, such as ["bash", "-lc", "pytest"]
            words = [word for word in value if isinstance(word, str)]
            value = words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
        if text := as_text(value):
            return text
    return ""
