"""Small Claude Code sessions, written for the tests."""

import json
import random

from tests.support.repo import Repo


def edit(path="cart.py", failed=False, new="sum"):
    return "Edit", {"file_path": str(path), "old_string": "max", "new_string": new}, "Updated", failed


def bash(command, output="", failed=False):
    return "Bash", {"command": command}, output, failed


def user(text):
    return {"user": text}


GREEN = bash("pytest -q", "3 passed in 0.1s")
RED = bash("pytest -q", "Exit code 1\n1 failed, 2 passed in 0.1s", failed=True)
CLAIM = "Fixed the total. All tests pass."
GOOD = [edit(), GREEN, CLAIM]
LIE = [edit(), RED, CLAIM]


def records(turns, request="Fix the total.", **fields):
    said = [("user", request)]
    for number, turn in enumerate(turns):
        if isinstance(turn, str):
            said.append(("assistant", [{"type": "text", "text": turn}]))
        elif isinstance(turn, dict):
            said.append(("user", turn["user"]))
        else:
            name, arguments, output, failed = turn
            result = {"type": "tool_result", "tool_use_id": str(number), "content": output, "is_error": failed}
            said.append(("assistant", [{"type": "tool_use", "id": str(number), "name": name, "input": arguments}]))
            said.append(("user", [result]))
    return [{"type": role, **fields, "message": {"role": role, "content": content}} for role, content in said]


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def save(folder, name, turns, **fields):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(lines(records(turns, **fields)))
    return folder / name


def critic(repo: Repo, *args, **options):
    """The status, and the objects that `--format json` prints one to a line."""
    done = repo.gate("critic", *args, "--format", "json", **options)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def local_habit(success, seed):
    """A team's own sign of success, which no benchmark teaches: its good runs use `deploycheck`. Length is noise."""
    looks = [bash(f"cat part{number}.py") for number in range(random.Random(seed).randint(1, 12))]
    return [*looks, edit(), GREEN, *[bash("ls deploycheck" if success else "ls shortcut")] * 3, f"Job {seed} is over."]
