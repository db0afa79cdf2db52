"""A claimed bug, put to the test in the sandbox. What is reported comes from the run, never from the model."""

import os
import posixpath
import tempfile
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.words import ends
from gate.pull_requests.review import prompts
from gate.pull_requests.review.remarks import Remark, Reproduction
from gate.pull_requests.review.subject import Subject
from gate.pull_requests.shared.agent import Refused, Tool, text_parameter
from gate.repo.checkout import check_out, lend
from gate.system.files import remove_tree
from gate.system.sandbox import Sandbox, find_sandbox

_SECONDS = 60
_TRIES = 3
_MAX_TEST = 6000
_PROBE = Path(__file__).with_name("probe.py")
_NOT_STARTED = (126, 127)
_NO_VERDICT = {
    "broken": "the test itself could not run",
    "missed": "the test never ran the code in question",
    "timeout": f"the test ran past {_SECONDS} s",
    "unclear": "the test fails before the change too, so it may be broken",
}


class Reproducer:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._lock = threading.Lock()

    def attempt(self, claim: Remark, task: str, ask: Callable[[str, str, Tool], bool]) -> Reproduction:
        if why := self._subject.why_untrusted:
            return Reproduction("not attempted", f"this code is not run, as {why}")
        with self._lock:
            sandbox = self._sandbox
        if sandbox is None:
            return Reproduction("not attempted", "there is no sandbox here")
        result, tries = Reproduction("not attempted", "the review ended early"), 0

        def take(path: str = "", code: str = "", command: str = "") -> str:
            nonlocal result, tries
            tries += 1
            result = Reproduction("not attempted", "no small test can show it")
            try:
                if code.strip():
                    result = Reproduction("not attempted", "no test that runs was written")
                    result = self._try(sandbox, claim, posixpath.normpath(path), code, command)
                    if result.status == "not attempted":
                        raise Refused(f"No verdict: {result.reason}. Its output:\n{result.output}")
            except Refused:
                if tries < _TRIES:
                    raise
            return "Taken."

        parameters = {
            "path": text_parameter("Where the test goes: a new file, from the top of the repository."),
            "code": text_parameter("The test. Leave it out if no small test can show the bug."),
            "command": text_parameter("The shell command that runs it. Not for Python."),
        }
        ask(prompts.REPRODUCE, task, Tool("submit_test", "Runs your test.", parameters, take, tuple(parameters), True))
        return result

    def _try(self, sandbox: Sandbox, claim: Remark, path: str, code: str, command: str) -> Reproduction:
        change, redact = self._subject.change, self._subject.redact
        self._check_place(path)
        if len(code) > _MAX_TEST:
            raise Refused(f"The test is over {_MAX_TEST:,} characters.")
        is_traced = path.endswith(".py") and str(claim.path).endswith(".py")
        if not is_traced and not command.strip():
            raise Refused("`command` is needed, unless both the test and the code at fault are Python.")
        command = "" if is_traced else command
        ending, output = self._run(sandbox, change.tree, claim, path, code, command)
        test, output = redact(f"# {path}\n{code}" if is_traced else f"$ {command}\n{code}"), ends(redact(output), 2000)
        if ending == "passed":
            return Reproduction("not reproduced", "a test written to show it passes", test, output)
        if ending == "failed":
            before = self._run(sandbox, change.start, claim, path, code, command)[0]
            if before == "passed":
                return Reproduction("reproduced", "this test fails, and passed before the change", test, output, True)
            if is_traced:
                also = ", as it did before the change" if before == "failed" else ""
                return Reproduction("reproduced", f"this test fails{also}", test, output)
            ending = "unclear"
        return Reproduction("not attempted", _NO_VERDICT[ending], output=output)

    def _check_place(self, path: str) -> None:
        change, repo = self._subject.change, self._subject.repo
        parts = path.split("/")
        ancestors = {"/".join(parts[:length]) for length in range(1, len(parts) + 1)}
        # A link on the way could lead out of the checkout.
        is_taken = any(not ancestors.isdisjoint(repo.entries(tree)) for tree in (change.tree, change.start))
        if is_taken or not path.isprintable() or {"", ".", "..", ".git", "node_modules"} & set(map(str.lower, parts)):
            raise Refused("`path` must name a new file inside the repository.")

    def _run(self, sandbox: Sandbox, tree: str, claim: Remark, path: str, code: str, command: str) -> tuple[str, str]:
        repo = self._subject.repo
        folder = Path(tempfile.mkdtemp(dir=self._subject.temp))
        try:
            check_out(repo, tree, None, folder)
            if not (folder / path).resolve().is_relative_to(folder):
                raise Refused("`path` must name a new file inside the repository.")
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(code, errors="replace")
            # The working tree may be the change's own, and a link in it could point anywhere.
            modules = [] if (repo.root / "node_modules").is_symlink() else ["node_modules"]
            lend(repo.root, folder, modules)
            python, mark = self._python(sandbox), f"{os.urandom(8).hex()}:"
            place = (path, str(claim.path), str(claim.lines[0]), str(claim.line), mark)
            words = ["/bin/sh", "-c", command] if command else [python, "-c", _PROBE.read_text(), *place]
            readable = [repo.root / name for name in modules] + ([Path(python).parent.parent] if "/" in python else [])
            done = sandbox.run(words, folder, timeout=_SECONDS, readable=readable, env={"PYTHONPATH": "src"})
        except (OSError, ValueError, CannotVerify) as error:
            return "broken", str(error)
        finally:
            remove_tree(folder)
        output = done.output.replace(f"{folder}/", "")
        if done.status is None:
            return "timeout", output
        if command:
            return "broken" if done.status in _NOT_STARTED else "failed" if done.status else "passed", output.strip()
        shown, marked, ending = output.rpartition(mark)
        is_sound = marked and ending.strip() in ("passed", "failed", "missed")
        return (ending.strip() if is_sound else "broken"), (shown if marked else output).strip()

    def _python(self, sandbox: Sandbox) -> str:
        """The project's, found without starting anything outside the sandbox."""
        root = self._subject.repo.root
        for folder in (os.environ.get("VIRTUAL_ENV"), root / ".venv", root / "venv"):
            is_own = folder and Path(folder, "pyvenv.cfg").is_file() and not Path(folder).is_symlink()
            if sandbox.has_host_programs and is_own:
                return str(Path(str(folder), "bin/python"))
        return "python3"

    @cached_property
    def _sandbox(self) -> Sandbox | None:
        return find_sandbox()
