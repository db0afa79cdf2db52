"""The gate as users get it: installed outside the checkout, with none of the project's packages."""

import os
import shutil
import sys

import pytest

from gate.results.manual import explanation
from tests.support.repo import ROOT, Repo, fake_aws_key, make_venv, need


@pytest.mark.parametrize("source", ["wheel", "sdist", "git URL"])
def test_an_installed_gate_guards_a_push(clone, tmp_path, source):
    need("a package index (VERIFY_GATE_TEST_INSTALLS=1)", os.environ.get("VERIFY_GATE_TEST_INSTALLS"))
    copy = Repo.create(tmp_path / "copy")
    for folder in ("gate", "hooks", "docs"):
        shutil.copytree(ROOT / folder, copy.path / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    copy.commit({name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "README.md")})

    def pip(*args):
        done = copy.call(sys.executable, "-m", "pip", "--quiet", *args, env=dict(os.environ), cwd=tmp_path)
        assert done.returncode == 0, done.stderr

    package = f"git+{copy.path.as_uri()}"
    if source == "wheel":
        pip("wheel", "--no-deps", copy.path)
        (package,) = tmp_path.glob("*.whl")
    if source == "sdist":
        built = copy.call(sys.executable, "-m", "uv", "build", "--sdist", "-o", tmp_path, env=dict(os.environ))
        assert built.returncode == 0, built.stderr
        (package,) = tmp_path.glob("*.tar.gz")
    make_venv(tmp_path / "tool", with_pytest=False)
    pip("--python", tmp_path / "tool/bin/python", "install", "--no-compile", package)
    shutil.rmtree(copy.path)

    explained = clone.call(tmp_path / "tool/bin/verify-gate", "explain", "test-silenced")
    assert explanation("test-silenced") in explained.stdout
    assert clone.call(tmp_path / "tool/bin/verify-gate", "install").returncode == 0
    clone.commit({"notes": "x"})
    assert clone.push().returncode == 0
    clone.commit(Repo.BREAK_CART)
    assert "[test-failed]" in clone.push().stdout
    clone.commit({"key": fake_aws_key(), "deploy/x": "x"})
    refused = clone.push()
    assert refused.returncode != 0
    assert all(f"[{rule}]" in refused.stdout for rule in ("secret", "forbidden-path"))
