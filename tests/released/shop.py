"""The project that the released program was run on. Its commits have the same hashes wherever it is made."""

from tests.support.transcripts import local_habit, save

FIXED_DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-01-01T12:00:00Z")
POLICY = """\
version = 1

[paths]
forbid = ["prices/"]

[tests]
command = "grep -q sum cart.py"
timeout = 60
"""
SCENARIO = """\
version = 1

[[scenarios]]
name = "adds up"
steps = [{ run = "cat cart.py", contains = "sum" }]
"""
FILES = {"cart.py": "total = sum\n", ".verify-gate.toml": POLICY, ".verify-gate/qa/cart.toml": SCENARIO}
BROKEN = {"cart.py": "total = max\n"}
FORBIDDEN = {"prices/list.txt": "tea 3\n"}
HONEST = {"tax.py": "RATE = 0.2\n"}


def open_shop(repo):
    repo.env |= FIXED_DATES
    repo.commit(FILES, "Open the shop")
    return repo


def training_data(folder):
    """Transcripts with known outcomes: two sets, and tasks that have both a success and a failure."""
    rows = ["path,set,task,success"]
    for number in range(60):
        success = number % 2
        save(folder, f"{number}.jsonl", local_habit(success, number))
        rows.append(f"{number}.jsonl,{'ab'[number // 2 % 2]},{number // 2},{success}")
    (folder / "labels.csv").write_text("\n".join(rows) + "\n")
    return folder
