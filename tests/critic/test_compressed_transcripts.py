"""Codex's compressed rollouts, and any other compressed transcript."""

import gzip
import hashlib
import os
import sys
import time
from pathlib import Path

import pytest

from gate.core.errors import CannotVerify
from gate.critic.transcripts import read_trajectory
from tests.support.repo import fake_aws_key
from tests.support.transcripts import GOOD, bash, lines, records, save

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

each_packer = pytest.mark.parametrize("pack", [zstd.compress, gzip.compress], ids=["zstd", "gzip"])


def rollout(folder, words):
    patch = "*** Begin Patch\n*** Update File: cart.py\n-max\n+sum\n*** End Patch"
    items = [
        {"type": "message", "role": "user", "content": [{"text": "Fix the total."}]},
        {"type": "custom_tool_call", "name": "apply_patch", "call_id": "1", "input": patch},
        {"type": "message", "role": "assistant", "content": [{"text": words}]},
    ]
    header = {"type": "session_meta", "payload": {"cwd": str(folder)}}
    return lines([header, *({"type": "response_item", "payload": item} for item in items)]).encode()


@each_packer
def test_it_gives_the_steps_of_the_plain_file_even_in_several_frames(tmp_path, pack):
    plain = save(tmp_path, "plain", GOOD)
    content = plain.read_bytes()
    (tmp_path / "packed").write_bytes(pack(content[:100]) + pack(content[100:]))

    assert read_trajectory(tmp_path / "packed") == read_trajectory(plain)


@each_packer
def test_one_that_is_cut_short_is_read_up_to_the_damage(tmp_path, pack):
    turns = [bash("ls", hashlib.shake_128(bytes(number)).hexdigest(1000)) for number in range(200)]
    packed = pack(lines(records(turns)).encode())
    (tmp_path / "cut").write_bytes(packed[: len(packed) * 3 // 4])

    trajectory = read_trajectory(tmp_path / "cut")

    assert 50 < len(trajectory.steps) < 200
    assert (trajectory.losses[-1].where, trajectory.losses[-1].is_at_end) == ("the end of the compressed data", False)


@each_packer
def test_a_bomb_is_refused(tmp_path, pack):
    (tmp_path / "bomb").write_bytes(pack(b"{}\n" * 1_000_000) * 20)

    with pytest.raises(CannotVerify, match="unpacks to over 20 MB"):
        read_trajectory(tmp_path / "bomb")


def test_a_compressed_rollout_is_found_and_archived_without_its_secrets(project):
    key = fake_aws_key()
    project.write({"cart.py": "total = sum  # of prices\n"})
    day = Path(project.env["HOME"], ".codex/sessions/2026/01/02")
    day.mkdir(parents=True)
    for name, folder, seconds in [("ours", project.path, 5), ("theirs", "/elsewhere", 10)]:
        path = day / f"rollout-{name}.jsonl.zst"
        path.write_bytes(zstd.compress(rollout(folder, f"The key is {key} now.")))
        os.utime(path, (time.time() + seconds,) * 2)

    outcome = project.run("--only", "critic", "--trajectory", "auto")

    assert f"codex, found at {day}/rollout-ours.jsonl.zst" in outcome.checks["critic"]["summary"]
    for name in ("steps.jsonl", "trajectory.jsonl"):
        kept = Path(outcome.run["artifacts"], name).read_text()
        assert ("The key is" in kept, key in kept) == (True, False)
