"""Keys inside archives, and archives that are past the limits."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.secrets import archives
from tests.support.secrets import KEY, LINE, places, private_key, scan

CODE = f"# Settings.\n{LINE}".encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return output.getvalue()


def tarred(files):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return output.getvalue()


def unpacked(archive):
    gaps = []
    return list(archives.Unpacker().members(archive, gaps)), gaps


def test_a_key_in_any_kind_of_archive_blocks_and_the_archive_is_not_kept(project):
    tar = tarred({"app/a.py": CODE})
    files = {
        "a.docx": zipped({"app/a.py": CODE}),
        "b.tar": tar,
        "c.tgz": gzip.compress(tar),
        "d.tar.bz2": bz2.compress(tar),
        "e.tar.xz": lzma.compress(tar),
        "f.gz": gzip.compress(CODE),
        "g.zip": zipped({"b.zip": zipped({"c.tgz": gzip.compress(tar)})}),
        "h.tgz": gzip.compress(tarred({KEY: b""})),
    }
    project.write(files)

    outcome = scan(project)

    assert places(outcome) == [(name, None) for name in files]
    assert "line 2 of b.zip/c.tgz/app/a.py" in outcome.errors[-2]["message"]
    capsule = json.loads(Path(outcome.run["artifacts"], "replay.json").read_text())
    assert all("left out" in edit["pieces"][0] for edit in capsule["edits"])
    assert project.gate("archive", "replay", outcome.run["id"]).returncode == 1


def test_honest_archives_do_not_block_and_one_past_a_limit_is_named(project):
    project.commit({"old.zip": zipped({"a.py": CODE})})
    wheel = zipped({"tests/server.key": private_key(), "a.py": 'password = "hunter2hunter2"'})
    deep = zipped({"a": zipped({"b": zipped({"c": zipped({"d": CODE})})})})
    project.write({"old.zip": zipped({"a.py": CODE, "b.py": ""}), "lib.whl": wheel, "deep.zip": deep})
    project.write({"lib.tar.gz": gzip.compress(tarred({"lib/tests/server.key": private_key().encode()}))})

    outcome = scan(project)

    assert outcome.status == 0, outcome
    assert places(outcome, "archive-not-scanned") == [("deep.zip", None)]


@pytest.mark.parametrize(
    ("archive", "why"),
    [
        (zipped({"zeros": bytes(30_000), "a": CODE}), "MB"),
        (gzip.compress(CODE + bytes(300_000)), "MB"),
        (zipped({"a": CODE} | dict.fromkeys("bcdef", "")), "members"),
        (gzip.compress(CODE)[:-4], "damaged"),
    ],
    ids=["large member", "large stream", "many members", "cut short"],
)
def test_what_is_within_the_limits_is_still_read(monkeypatch, archive, why):
    monkeypatch.setattr(archives, "MOST_BYTES", 20_000)
    monkeypatch.setattr(archives, "MOST_MEMBERS", 3)
    monkeypatch.setattr(archives, "_PIECE", 1000)

    members, gaps = unpacked(archive)

    assert any(CODE in member.content for member in members)
    assert why in gaps[0]


@given(st.sampled_from([zipped({"a": CODE}), gzip.compress(tarred({"a": CODE}), mtime=0)]), st.data())
def test_damage_never_hides_a_member_in_silence(archive, data):
    at = data.draw(st.integers(4, len(archive) - 1))
    damaged = archive[:at] + data.draw(st.binary(max_size=1)) + archive[at + 1 :] * data.draw(st.booleans())

    members, gaps = unpacked(damaged)

    assert gaps or any(CODE in member.content for member in members)


def test_a_tar_archive_with_huge_headers_is_scanned_as_plain_bytes():
    members, gaps = unpacked(tarred({"a" * 200_000: b"", "b": CODE}))

    assert (gaps, [CODE in member.content for member in members]) == (["it is damaged"], [True])
