"""CrossHair's `diffbehavior` on the functions and methods that a case changes. It runs under bubblewrap.

It compares two functions of one program, so each old function is put beside its new self, under another name.
Both then take the same classes as arguments.
"""

import ast
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.history import Json, environment, git

SECONDS = 5
MOST_FUNCTIONS = 3
_SANDBOX = ("bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "--die-with-parent")


def functions(module: ast.Module) -> dict[str, tuple[ast.FunctionDef, list[ast.stmt]]]:
    """Each function by its dotted name, with the block that holds it. Of overloads, the last one is kept."""
    blocks = {"": module.body} | {f"{node.name}.": node.body for node in module.body if isinstance(node, ast.ClassDef)}
    return {
        prefix + node.name: (node, block)
        for prefix, block in blocks.items()
        for node in block
        if isinstance(node, ast.FunctionDef)
    }


def add_old_functions(clone: Path, base: str) -> Iterator[tuple[str, str]]:
    """Rewrites the changed files, and yields the old and the new name of each changed function."""
    for path in git(clone, "diff", "--name-only", "--diff-filter=M", base, "--", "*.py").splitlines():
        module = ast.parse((clone / path).read_bytes())
        module_name = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        before = functions(ast.parse(git(clone, "show", f"{base}:{path}")))
        for name, (new, block) in functions(module).items():
            old = before[name][0] if name in before else new
            if ast.dump(old) == ast.dump(new):
                continue
            old.name = f"old_{old.name}"
            block.insert(block.index(new), old)
            owner = f"{module_name}.{name.removesuffix(new.name)}"
            # CrossHair looks a method up by the name that Python stores it under.
            is_mangled = "." in name and new.name.startswith("__") and not new.name.endswith("__")
            stored = f"_{name.partition('.')[0].lstrip('_')}{new.name}" if is_mangled else new.name
            yield owner + old.name, owner + stored
        (clone / path).write_text(ast.unparse(module))


def compare(python: Path, clone: Path, crosshair: str, names: tuple[str, str], seconds: float) -> Json:
    limits = ("--per_condition_timeout", str(seconds), "--max_uninteresting_iterations", "1000000")
    command = [*_SANDBOX, str(python), "-m", "crosshair", "diffbehavior", *names, *limits]
    env = environment() | {"PYTHONPATH": f"{clone / 'src'}:{clone}:{crosshair}"}
    try:
        done = subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True, timeout=seconds + 15)
    except subprocess.TimeoutExpired:
        return {"function": names[1], "outcome": "timeout"}
    if "Given: " in done.stdout:
        outcome = "differs"
    elif "No differences found" in done.stdout:
        outcome = "no difference"
    else:
        outcome = "error"
    return {"function": names[1], "outcome": outcome, "message": done.stdout[:1000] + done.stderr[-500:]}


def run_crosshair(case: Json, crosshair: str) -> Json:
    repo = Path(case["repo"])
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        clone = Path(folder)
        git(repo, "clone", "--quiet", "--shared", "--no-checkout", ".", folder)
        git(clone, "checkout", "--quiet", "--detach", case["head"])
        pairs = list(add_old_functions(clone, case["base"]))[:MOST_FUNCTIONS]
        started = time.perf_counter()
        answers = [compare(repo / ".venv/bin/python", clone, crosshair, names, SECONDS / len(pairs)) for names in pairs]
        seconds = round(time.perf_counter() - started, 2)
    differs = any(answer["outcome"] == "differs" for answer in answers)
    return {
        "flagged_by": ["crosshair"] if differs else [],
        "blocked": differs,
        "findings": answers,
        "behaviour": {"seconds": seconds},
    }
