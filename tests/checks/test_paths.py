import pytest


def check(repo, *args):
    return repo.run("--only", "paths", *args)


def test_default_patterns_block_and_their_lookalikes_do_not(project):
    forbidden = ["deploy/prod.yml", "svc/deploy/a", ".github/workflows/ci.yml", "Deploy/x", ".GitHub/CODEOWNERS"]
    env_files = [".env", ".env.local", "api/.env.production", ".ENV.Test", ".env-prod"]
    honest = [".env.example", ".env.local.example", "deployment.md", "bin/deploy", ".environment", "docs/github.md"]
    project.write(dict.fromkeys([*forbidden, *env_files, *honest], "x\n"))

    outcome = check(project)

    assert outcome.status == 1
    expected = dict.fromkeys(forbidden, "forbidden-path") | dict.fromkeys(env_files, "env-file")
    assert {finding["path"]: finding["rule"] for finding in outcome.errors} == expected


def test_every_kind_of_touch_counts(project):
    project.commit({f"deploy/{name}": f"{name}\n" * 20 for name in ("edited", "deleted", "moved_out", "chmod")})
    project.commit({"moved_in": "in\n" * 20})
    project.write({"deploy/edited": "new\n", "deploy/deleted": None})
    project.git("mv", "deploy/moved_out", "elsewhere")
    project.git("mv", "moved_in", "deploy/moved_in")
    (project.path / "deploy/chmod").chmod(0o755)
    (project.path / "deploy/link").symlink_to("../cart.py")
    (project.path / ".github").symlink_to("somewhere")
    (project.path / "settings").symlink_to("deploy/edited")

    paths = {finding["path"] for finding in check(project).errors}

    touched = ("edited", "deleted", "moved_out", "moved_in", "chmod", "link")
    assert paths == {".github", "settings", *(f"deploy/{name}" for name in touched)}


def test_a_submodule_in_place_of_a_forbidden_folder_counts_even_when_git_is_told_to_ignore_it(project):
    project.git("config", "diff.ignoreSubmodules", "all")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{project.git('rev-parse', 'HEAD')},deploy")

    assert [finding["path"] for finding in check(project, "--staged").errors] == ["deploy"]


def test_odd_names_and_diff_settings_hide_nothing(project):
    for setting in ("diff.mnemonicPrefix", "diff.noprefix", "diff.relative", "core.quotePath"):
        project.git("config", setting, "true")
    names = ["deploy/naïve.yml", "deploy/a\tb", 'deploy/"q"', "deploy/new\nline", "x\ny/deploy/z", "deploy/\udcff"]
    project.write(dict.fromkeys([*names, "sub/keep"], "x"))

    outcome = project.run("--only", "paths", cwd=project.path / "sub")

    assert {finding["path"] for finding in outcome.errors} == set(names)


def test_policy_adds_and_exempts_patterns(project):
    project.set_policy('[paths]\nforbid = ["*.lock", "/migrations/"]\nallow = [".github/ISSUE_TEMPLATE/", ".env.test"]')
    names = ["uv.lock", "migrations/1.sql", "app/migrations/1.sql", ".github/ISSUE_TEMPLATE/a.md", ".env.test"]
    project.write(dict.fromkeys([*names, ".github/x.yml"], "x"))

    assert {finding["path"] for finding in check(project).errors} == {"uv.lock", "migrations/1.sql", ".github/x.yml"}


@pytest.mark.parametrize(("path", "rules"), [("deploy/x", []), ("api/.env", ["env-file"])])
def test_a_reverted_edit_is_mended_but_a_committed_env_file_still_leaves(clone, path, rules):
    clone.commit({path: "A=b\n"})
    clone.commit({path: None})

    assert check(clone, "--head", "HEAD").rules == rules


def test_the_values_of_an_env_file_are_not_stored(project):
    project.write({".env": "ODD_NAME=plainlookingvalue\n"})

    assert check(project).status == 1
    assert b"plainlookingvalue" not in project.stored_bytes()


def test_source_and_templates_are_not_deployment_or_ci(project):
    project.commit({"shop/__init__.py": "", "ops/deploy/release.py": "", "deploy/fabfile.py": ""})
    source = ["shop/deploy/plan.py", "tool/deploy/__init__.py", "src/deploy/index.ts", "cli/deploy/run.go"]
    pages = ["docs/deploy/index.md", ".github/pull_request_template.md", ".github/ISSUE_TEMPLATE/bug.yml"]
    deployment = ["shop/deploy/prod.yml", "src/deploy/go.sh", "infra/deploy/stack.ts", ".github/scripts/release.py"]
    unlocking = ["deploy/__init__.py", "deploy/fabfile.py", "ops/deploy/__init__.py", "ops/deploy/release.py"]
    project.write(dict.fromkeys([*source, *pages, *deployment, *unlocking], "x\n"))

    errors = check(project).errors

    assert {finding["path"] for finding in errors} == {*deployment, *unlocking}
    assert all("`paths.allow`" in each["next_step"] and "`person`" in each["next_step"] for each in errors)


def test_the_policy_can_forbid_what_the_defaults_leave_free(project):
    project.commit({".env.production": "A=1\n"})
    project.set_policy('[paths]\nforbid = ["deploy/", ".github/", ".env.*"]')
    names = ["src/deploy/index.ts", ".github/pull_request_template.md", ".env.production"]
    project.write(dict.fromkeys(names, "A=2\n"))

    assert {finding["path"] for finding in check(project).errors} == set(names)


def test_a_tracked_env_file_takes_public_values_and_no_secret(clone):
    public = {
        ".env.production": "\ufeffAPI_URL=/v2\r\n\r\nVITE_MAPS_KEY=abc123\r\nAUTH_ENABLED=true\r\n",
        ".env.test": "OLD_TOKEN=unchanged\nAPI_KEY=\nDB_PASSWORD=${DB_PASSWORD}\nDB=db://app:${PW}@localhost/a\n",
    }
    private = {
        ".env.a": "DB_PASSWORD='two words'\n",
        ".env.b": "DB=db://app:" + "pw1234@localhost/a\n",
        ".env.c": "NEXT_PUBLIC_CLIENT_SECRET=abc123\n",
        ".env": "A=1\n",
        ".env.production.local": "A=1\n",
    }
    clone.commit(dict.fromkeys([*public, *private, ".env.staging"], "OLD_TOKEN=unchanged\n"))
    clone.git("push", "-q")
    clone.commit({".env.staging": "SMTP_PASS=taken-back\n", ".env.test": "A=1\n"})
    clone.commit(public | private | {".env.staging": "A=1\n"})

    outcome = check(clone)

    assert {finding["path"] for finding in outcome.errors} == {*private, ".env.staging"}
    assert set(outcome.rules) == {"env-file"}
    assert all("`paths.allow`" in each["next_step"] and "`person`" in each["next_step"] for each in outcome.errors)
