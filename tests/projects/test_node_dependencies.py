"""Each tree is tested with its own node_modules, and with its own build. The package managers are the real ones."""

import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.projects.javascript.locks import read_lock
from tests.projects.test_toolchains import toolchains
from tests.support.repo import need

__all__ = ["toolchains"]

# `ms` learnt weeks in 2.1, so the bump from 2.0.0 breaks this test.
TEST = "require('node:test')('no weeks', () => require('node:assert').equal(require('@shop/time')('1w'), undefined));\n"
SETTINGS = {
    "npm": {},
    "pnpm": {"pnpm-workspace.yaml": "packages:\n  - packages/*\nlinkWorkspacePackages: true\n"},
    "yarn": {},
    "berry": {".yarnrc.yml": "nodeLinker: node-modules\n", "yarn.lock": ""},
    "plug-and-play": {"yarn.lock": ""},
    "bun": {},
}
PASSED_ON = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "npm_config_registry", "HTTPS_PROXY", "https_proxy")


def manifest(name, **fields):
    return json.dumps({"name": name, "version": "1.0.0", **fields})


def time_package(version):
    dependencies = {"ms": version} if version else {}
    return {"packages/time/package.json": manifest("@shop/time", dependencies=dependencies)}


def start_workspace(repo, toolchains, manager):
    """Returns the function that installs."""
    need("a package index (VERIFY_GATE_TEST_INSTALLS=1)", os.environ.get("VERIFY_GATE_TEST_INSTALLS"))
    is_berry = manager in ("berry", "plug-and-play")
    folders = [toolchains / ("berry" if is_berry else "js") / "node_modules/.bin"]
    folders += [*toolchains.glob("bun/node_modules/@oven/*/bin"), os.path.dirname(shutil.which("node"))]
    repo.env |= {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    repo.env["PATH"] = os.pathsep.join([*map(str, folders), repo.env["PATH"]])
    repo.write(
        {
            ".gitignore": "node_modules/\n.yarn/\n.pnp.*\n",
            "pyproject.toml": "[tool.ruff]\nline-length = 100\n",
            "package.json": manifest("shop", private=True, workspaces=["packages/*"]),
            "packages/app/package.json": manifest(
                "@shop/app", dependencies={"@shop/time": "1.0.0"}, scripts={"test": "node --test"}
            ),
            "packages/app/app.test.js": TEST,
            "packages/time/index.js": "module.exports = require('ms');\n",
            **SETTINGS[manager],
        }
    )

    def install(version):
        repo.write(time_package(version))
        done = repo.call("yarn" if is_berry else manager, "install", env={"YARN_ENABLE_IMMUTABLE_INSTALLS": "false"})
        assert done.returncode == 0, done.stdout + done.stderr
        return repo.commit()

    return install


@pytest.mark.parametrize("manager", SETTINGS)
def test_breaking_bump_is_a_new_failure_whichever_side_is_installed(repo, toolchains, manager):
    install = start_workspace(repo, toolchains, manager)
    base, bump = install("2.0.0"), install("2.1.3")

    on_the_bump = repo.run("--only", "tests", "--base", base)
    install("2.0.0")
    honest = repo.run("--only", "tests", "--base", bump)
    stale = repo.run("--only", "tests", "--base", base, "--head", bump)

    for outcome in (on_the_bump, stale):
        assert outcome.rules == ["test-failed"], outcome
        assert "it passes on the base" in outcome.errors[0]["message"], outcome
    assert honest.status == 0, honest
    if manager != "plug-and-play":
        assert "own dependencies" not in honest.checks["tests"]["summary"]
        assert "ms is 2.0.0, and " in stale.checks["tests"]["summary"]
        assert repo.call("node", "--test", "packages/app/app.test.js").returncode == 0  # The user's are untouched.


def test_package_that_is_not_in_the_cache_needs_leave_to_download(repo, toolchains):
    start_workspace(repo, toolchains, "npm")("2.0.0")
    shutil.rmtree(repo.path / "node_modules")
    shutil.rmtree(repo.path.parent / "home/.npm")

    refused = repo.run("--only", "tests")
    repo.set_policy("[tests]\nallow_downloads = true\n")
    allowed = repo.run("--only", "tests")

    assert (refused.status, refused.rules) == (3, ["wrong-dependencies"]), refused
    assert "Run `npm install`" in refused.stdout
    assert allowed.status == 0, allowed
    assert not (repo.path / "node_modules").exists()


def test_removed_package_that_is_still_imported_does_not_pass(repo, toolchains):
    start_workspace(repo, toolchains, "npm")("2.0.0")
    repo.write(time_package(None))
    assert repo.call("npm", "install", "--package-lock-only").returncode == 0

    outcome = repo.run("--only", "tests")

    assert outcome.status == 1, outcome
    assert "Cannot find module 'ms'" in outcome.errors[0]["message"]


@pytest.fixture
def built(repo):
    """A package whose tests load `dist`, with an old build in the working tree."""
    repo.env["PATH"] += os.pathsep + os.path.dirname(need("node", shutil.which("node")))
    scripts = {"test": "node --test", "build": "node --check cart.js && mkdir -p dist && cp cart.js dist"}
    test = "require('node:test')('sum', () => require('node:assert').equal(require('./dist/cart')(2, 3), 5));\n"
    source = "module.exports = (a, b) => a + b;\n"
    files = {".gitignore": "dist/\n", "cart.js": source, "dist/cart.js": source, "cart.test.js": test}
    repo.commit(files | {"package.json": manifest("cart", scripts=scripts)})
    return repo


@pytest.mark.slow
def test_ignored_output_is_built_from_each_tree(built):
    assert "after the build script of package.json" in built.run("--only", "tests").checks["tests"]["summary"]
    built.write({"cart.js": "module.exports = (a, b) => a * b;\n"})

    outcome = built.run("--only", "tests")

    assert "it passes on the base" in outcome.errors[0]["message"], outcome
    assert "a + b" in (built.path / "dist/cart.js").read_text()


@pytest.mark.slow
def test_failing_build_blames_the_code_only_if_the_base_builds(built):
    built.write({"cart.js": ")(\n"})
    assert built.run("--only", "tests").rules == ["collection-error"]
    built.commit()
    built.write({"README": "Cart\n"})

    outcome = built.run("--only", "tests")

    assert (outcome.status, outcome.rules) == (3, ["setup-failed"]), outcome


def test_clone_named_like_its_package_asks_for_no_build(built):
    scripts = {"build": "exit 1", "test": f"echo 'Could not find the types of {built.path}/a.js'; false"}
    built.write({"package.json": manifest(built.path.name, scripts=scripts)})

    outcome = built.run("--only", "tests")

    assert (outcome.status, outcome.rules) == (1, ["suite-failed"]), outcome


LOCKS = {
    "package-lock.json": '{"dependencies": {"a": {"version": "1.0.0", "requires": {"@s/b": "^2"}},\n'
    '"@s/b": {"version": "2.0.0"}}}',
    "pnpm-lock.yaml": "lockfileVersion: 5.4\npackages:\n  /a/1.0.0_c@3.0.0:\n    dependencies:\n      '@s/b': 2.0.0\n",
    "yarn.lock": '"@s/b@^1 || ^2", "@s/b@^2":\n  version "2.0.0"\n\n"@s/b@^3":\n  version "3.0.0"\n',
    "bun.lock": '{"packages": {"a": ["a@1.0.0", "", {"dependencies": {"@s/b": "^2"}}],\n'
    '"@s/b": ["@s/b@3.0.0", "", {}],\n"a/@s/b": ["@s/b@2.0.0", "", {},],},}',
}


@pytest.mark.parametrize("name", LOCKS)
def test_lock_with_a_byte_order_mark_and_crlf_gives_each_parent_its_version(name):
    content = ("\ufeff" + LOCKS[name].replace("\n", "\r\n\r\n")).encode()

    assert read_lock(name, content).versions("a@1.0.0", "@s/b", "^2") == {"2.0.0"}


@given(st.sampled_from(sorted(LOCKS)), st.integers(0, 150), st.integers(0, 20), st.text('{}[]":,@/ \na1.', max_size=6))
def test_damaged_lock_never_crashes(name, start, length, insertion):
    damaged = LOCKS[name][:start] + insertion + LOCKS[name][start + length :]

    assert all(
        isinstance(version, str) for version in read_lock(name, damaged.encode()).versions("a@1.0.0", "@s/b", "^2")
    )
