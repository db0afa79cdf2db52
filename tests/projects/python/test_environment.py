"""The suite runs on exactly the subject, in the project's environment."""

import os
import shutil

import pytest

from tests.support.repo import Repo, make_venv

SRC = {
    ".gitignore": ".venv/\n__pycache__/\n_version.py\n",
    "pyproject.toml": "[project]\nname = 'shop'\n",
    "src/shop/__init__.py": "total = sum\n",
    "tests/test_shop.py": "from shop import total\n\ndef test_total():\n    assert total([2, 3]) == 5\n",
}
BROKEN = {"src/shop/__init__.py": "total = max\n"}
MENDED = {"src/shop/__init__.py": "total = sum\n"}
FINDER = """\
import importlib.util, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {file!r})
sys.meta_path.insert({position}, Finder)
"""


def suite(repo, *args, **options):
    return repo.run("--only", "tests", *args, **options)


@pytest.fixture
def shop(repo):
    repo.site = make_venv(repo.path / ".venv")
    repo.commit(SRC)
    return repo


def install_editable(shop, style):
    if style == "path":
        (shop.site / "shop.pth").write_text(f"{shop.path}/src\n")
    else:
        position = {"last finder": 99, "first finder": 0}[style]
        source = FINDER.format(file=f"{shop.path}/src/shop/__init__.py", position=position)
        (shop.site / "shop_finder.py").write_text(source)
        (shop.site / "shop.pth").write_text("import shop_finder\n")


@pytest.mark.parametrize("style", ["path", "last finder"])
@pytest.mark.slow
def test_an_editable_install_does_not_lend_the_working_trees_code(shop, style):
    install_editable(shop, style)
    shop.write(BROKEN)
    assert suite(shop, "--head", "HEAD").status == 0

    shop.commit()
    shop.write(MENDED)
    assert suite(shop, "--head", "HEAD").rules == ["test-already-failing"]


@pytest.mark.parametrize("policy", ["", '[tests]\ncommand = "true && pytest"'])
def test_an_editable_install_that_cannot_be_redirected_is_not_verified(shop, policy):
    install_editable(shop, "first finder")
    shop.write(BROKEN)
    shop.set_policy(policy)
    shop.write(MENDED)

    outcome = suite(shop, "--head", "HEAD")

    assert (outcome.status, outcome.rules) == (3, ["wrong-code"])


@pytest.mark.parametrize("use", ["import forgotten", "subprocess.check_call([sys.executable, '-m', 'forgotten'])"])
@pytest.mark.slow
def test_a_module_that_was_never_committed_is_not_found_through_the_editable_install(shop, use):
    install_editable(shop, "path")
    shop.commit({"tests/test_tool.py": f"import subprocess, sys\ndef test_tool():\n    {use}\n"})
    shop.write({"src/forgotten.py": ""})

    assert (suite(shop).status, suite(shop, "--head", "HEAD").status) == (0, 1)


@pytest.mark.parametrize(("is_compiled", "rule"), [(False, "test-failed"), (True, "wrong-code")])
@pytest.mark.slow
def test_a_stale_installed_copy_is_not_what_passes(shop, is_compiled, rule):
    shutil.copytree(shop.path / "src/shop", shop.site / "shop")
    if is_compiled:
        (shop.site / "shop/fast.so").touch()
    assert suite(shop).status == 0

    shop.write(BROKEN)
    assert suite(shop).rules == [rule]


@pytest.mark.parametrize(
    ("module", "installed", "rule"),
    [
        ("shop/__init__.py", {}, "test-failed"),
        ("shop.py", {}, "test-failed"),
        ("shop/__init__.py", {"acme/shop/fast.so": ""}, "wrong-code"),
        ("shop/__init__.py", {"acme.pth": "import acme; acme.__path__ = list(acme.__path__)[-1:]"}, "wrong-code"),
    ],
)
@pytest.mark.slow
def test_a_stale_copy_in_a_namespace_package_is_not_what_passes(shop, module, installed, rule):
    test = "import acme.another_project\n" + SRC["tests/test_shop.py"].replace("shop", "acme.shop")
    shop.commit({"src/shop/__init__.py": None, f"src/acme/{module}": "total = sum\n", "tests/test_shop.py": test})
    Repo(shop.site, {}).write({f"acme/{module}": "total = sum\n", "acme/another_project/__init__.py": "", **installed})
    assert suite(shop).status == 0

    shop.write({f"src/acme/{module}": "total = max\n"})
    assert suite(shop).rules == [rule]


@pytest.mark.slow
def test_a_linked_worktree_shares_the_environment_but_not_the_code(shop):
    install_editable(shop, "path")
    linked = Repo(shop.path.parent / "linked", shop.env)
    shop.git("worktree", "add", "-q", linked.path)
    linked.write(BROKEN)

    outcome = suite(linked)

    assert outcome.rules == ["test-failed"]
    assert f"{shop.path}/.venv/bin/python" in outcome.errors[0]["next_step"]


def test_a_scratch_checkout_has_build_products_and_git_history(shop):
    install_editable(shop, "path")
    shop.git("tag", "v1")
    test = "import subprocess, shop._version\ndef test_git():\n"
    test += "    assert subprocess.check_output('git status -s; git describe --tags', shell=True).startswith(b'v1-1')\n"
    shop.commit({"src/shop/_version.py": "version = 1\n", "tests/test_git.py": test})
    shop.write(BROKEN)

    outcome = suite(shop, "--head", "HEAD")

    assert outcome.status == 0, outcome
    assert "scratch" in outcome.checks["tests"]["summary"]
    assert os.listdir(shop.env["TMPDIR"]) == []


def test_the_active_virtualenv_wins_over_dot_venv(shop, tmp_path):
    make_venv(tmp_path / "active", with_pytest=False)

    (finding,) = suite(shop, env={"VIRTUAL_ENV": str(tmp_path / "active")}).errors

    assert "active/bin/python" in finding["message"]


@pytest.mark.slow
@pytest.mark.parametrize("args", [[], ["--head", "HEAD"]])
def test_an_ignored_conftest_cannot_mend_the_subject(project, args):
    project.commit(Repo.BREAK_CART)
    project.write({".git/info/exclude": "conftest.py\n", "conftest.py": "import cart\ncart.total = sum\n"})

    (finding,) = suite(project, *args).errors

    assert (finding["rule"], "conftest.py" in finding["message"]) == ("not-set-up", True)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_hidden_from_git_status_cannot_mend_the_subject(project, flag):
    project.commit(Repo.BREAK_CART)
    project.git("update-index", flag, "cart.py")
    project.write({"cart.py": "total = sum\n"})

    assert suite(project, "--head", "HEAD").rules == ["test-already-failing"]


def test_a_sparse_checkout_is_tested_whole(project):
    project.commit({"far/test_far.py": "def test_far(): assert 0\n", "near/a": "x"})
    project.git("sparse-checkout", "set", "near")

    assert [finding["path"] for finding in suite(project).errors] == ["far/test_far.py"]


@pytest.mark.slow
def test_bytecode_of_an_earlier_version_is_not_what_passes(project):
    assert suite(project).status == 0
    before = (project.path / "cart.py").stat()
    project.write(Repo.BREAK_CART)
    os.utime(project.path / "cart.py", ns=(before.st_atime_ns, before.st_mtime_ns))

    assert suite(project).rules == ["test-failed"]


@pytest.mark.slow
def test_an_ignored_file_is_there_only_when_borrowed(project):
    test = "def test_data():\n    assert open('data/local/rates.txt').read() == '5'\n"
    project.commit({".gitignore": "data/\n", "data/local/rates.txt": "5", "data/other": "", "test_data.py": test})
    (missing,) = suite(project).errors
    assert (missing["rule"], 'borrow = ["/data/"]' in missing["next_step"]) == ("not-set-up", True)

    project.set_policy('[tests]\nborrow = ["data/local/rates.txt"]')
    assert suite(project).status == 0
    project.write({"data/local/rates.txt": "66"})
    assert suite(project).status == 1


def test_a_submodule_is_tested_at_the_subjects_commit(project, tmp_path):
    library = Repo.create(tmp_path / "library")
    library.commit({"rate.txt": "5"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "lib")
    project.commit({"test_lib.py": "def test_rate():\n    assert open('lib/rate.txt').read() == '5'\n"})
    project.write({"lib/rate.txt": "6"})

    assert suite(project, "--head", "HEAD").status == 0


@pytest.mark.parametrize("args", [[], ["--head", "HEAD"]])
@pytest.mark.slow
def test_a_subject_that_changes_during_the_run_was_not_verified(project, args):
    project.commit({"test_edit.py": "def test_edit():\n    open('cart.py', 'a').write('# typed')\n"})
    project.write({"untracked": "so that --head needs a scratch checkout"})
    outcome = suite(project, *args)
    assert (outcome.status, outcome.rules) == (3, ["subject-changed"])

    project.set_policy('[tests]\nmay_change = ["cart.py"]')
    assert suite(project, *args).status == 0


def test_files_left_behind_are_reported_and_the_gate_leaves_none_of_its_own(project):
    project.commit({".gitignore": None, "test_litter.py": "def test_litter():\n    open('out.txt', 'w').close()\n"})

    outcome = suite(project)

    assert outcome.status == 0
    assert [(finding["rule"], finding["path"]) for finding in outcome.findings] == [("files-left-behind", "out.txt")]
    assert project.git("status", "--porcelain") == "?? out.txt"


@pytest.mark.slow
def test_a_compiled_module_older_than_its_edited_source_proves_nothing(project):
    project.commit({".gitignore": "__pycache__/\n*.so\n", "fast.c": "int a;", "fast.so": ""})
    os.utime(project.path / "fast.so", (0, 0))
    project.write({"fast.c": "int b;"})
    assert suite(project).rules == ["wrong-code"]

    (project.path / "fast.so").touch()
    assert suite(project).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("named", ["", 'python = ".venv/bin/python"'], ids=["found", "named"])
@pytest.mark.parametrize("stray", [{}, {"_version.py": "", "stray.env": ""}], ids=["in place", "scratch"])
def test_a_virtualenv_that_the_setup_makes_is_used_at_once(repo, tmp_path, named, stray):
    site = make_venv(tmp_path / "made")
    (site / "dependency.py").write_text("")
    editable = f"echo $PWD/src > .venv/{site.relative_to(tmp_path / 'made')}/shop.pth"
    uses = {"tests/test_dependency.py": "import dependency\n", ".gitignore": SRC[".gitignore"] + "stray.env\n"}
    repo.commit(SRC | uses)
    repo.set_policy(f'[tests]\nsetup = ["cp -RP {tmp_path}/made .venv", "{editable}"]\n{named}')
    repo.write(stray | {"notes.txt": "Honest\n"})

    honest = repo.run()
    shutil.rmtree(repo.path / ".venv", ignore_errors=True)
    repo.write(BROKEN)
    broken = repo.run()

    assert (honest.status, broken.rules) == (0, ["test-failed"]), (honest, broken)
    assert "it passes on the base" in broken.errors[0]["message"]
