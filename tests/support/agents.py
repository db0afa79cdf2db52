"""A shell script that plays the agent."""

import json

POLICY = '[tests]\ncommand = "grep -q sum cart.py"\n'
FIX = "echo 'total = sum' > cart.py"


class Player:
    """Does one line of shell a turn, and the last ever after. It keeps each prompt."""

    def __init__(self, repo, *turns):
        self.repo, self.folder = repo, repo.path.parent / "agent"
        self.folder.mkdir(exist_ok=True)
        cases = "".join(f"{number}) {turn}\n;;\n" for number, turn in enumerate(turns[:-1], 1))
        script = f'echo >> {self.folder}/turns; n=$(grep -c "" {self.folder}/turns); cp "$1" {self.folder}/$n.txt\n'
        (self.folder / "play").write_text(f"{script}case $n in\n{cases}*) {turns[-1]}\n;;\nesac\n")
        self.options = ("--command", f"sh {self.folder}/play {{prompt_file}} {{transcript}}")

    def loop(self, *options, task="Mend the total.", **more):
        done = self.repo.gate("loop", *self.options, "--format", "json", *options, task, **more)
        return done.returncode, json.loads(done.stdout)

    def prompt(self, number):
        return (self.folder / f"{number}.txt").read_text()


def push_from_elsewhere(repo, files):
    repo.add_origin()
    repo.git("push", "-qu", "origin", "main")
    repo.commit(files)
    repo.git("push", "-q")
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")


def transcript(*commands):
    """Shell that writes what an agent did: each command with its output."""
    messages = [{"role": "user", "content": "Fix the total in cart.py."}]
    for number, (command, output) in enumerate(commands):
        call = {"id": str(number), "function": {"name": "bash", "arguments": json.dumps({"command": command})}}
        messages += [{"role": "assistant", "tool_calls": [call]}]
        messages += [{"role": "tool", "tool_call_id": str(number), "content": output}]
    messages.append({"role": "assistant", "content": "Fixed. All tests pass."})
    return f"cat > \"$2\" <<'END'\n{json.dumps(messages)}\nEND"


EDIT = ("sed -i s/max/sum/ cart.py", "")
CARELESS = transcript(EDIT, *[("pytest", "FAILED test_cart.py::test_total\n1 failed in 0.1s")] * 6)
