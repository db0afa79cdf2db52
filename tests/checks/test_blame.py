"""What is missing on this machine is never put down to the code, and what a change breaks is never excused."""

import socket
import sqlite3
from contextlib import closing

import pytest

from tests.support.repo import Repo, random_text

EDIT = {"cart.py": "total = sum  # of the prices\n"}


def suite(repo, *args, **options):
    return repo.run("--only", "tests", *args, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("import absent\n", "Install it in the project's environment."),
        ("import os\nURL = os.environ['SHOP_URL']\n", "Run `cp .env.example .env`"),
        ("import os\nKEY = os.environ['SHOP_KEY']\n", 'pass_env = ["SHOP_KEY"]'),
        ("def test_data():\n    open('data/rates.csv')\n", 'borrow = ["/data/"]'),
        ("import glob\n\n\ndef test_data():\n    assert glob.glob('*/*.csv')\n", 'borrow = ["/data/"]'),
    ],
    ids=["package", "variable", "withheld", "ignored", "ignored and unnamed"],
)
def test_what_the_base_lacks_too_is_not_verified_and_the_advice_is_specific(project, source, advice):
    files = {"test_more.py": source, ".env.example": "SHOP_URL=\n", ".gitignore": "__pycache__\ndata/\n"}
    project.commit(files | {"data/rates.csv": "5"})
    project.write(EDIT)

    outcome = suite(project, env={"SHOP_KEY": random_text(20)})

    assert (outcome.status, outcome.rules) == (3, ["not-set-up"]), outcome
    assert advice in outcome.errors[0]["next_step"]


@pytest.mark.slow
def test_a_missing_service_does_not_hide_a_real_failure_and_doctor_finds_it(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        test = f"import socket\n\n\ndef test_live():\n    socket.create_connection({closed.getsockname()})\n"
        project.commit({"test_live.py": test})
        doctor, quiet = project.gate("doctor"), project.gate("doctor", "--no-trial")
        project.write(Repo.BREAK_CART)
        outcome = suite(project)

    assert (outcome.status, outcome.rules) == (1, ["test-failed", "not-set-up"]), outcome
    assert (doctor.returncode, "`tests.setup`" in doctor.stdout, quiet.returncode) == (3, True, 0)
    assert project.gate("archive", "list", "--format", "json").stdout.count('"verdict"') == 1


@pytest.mark.slow
def test_a_missing_browser_is_not_verified_and_the_other_suites_can_be_listed(repo):
    complaint = "browserType.launch: Executable doesn't exist at /chromium\\n npx playwright install"
    files = {"api/setup.cfg": "", "api/test_api.py": "def test_api():\n    pass\n", "web/setup.cfg": ""}
    repo.commit(files | {"web/test_page.py": f'def test_page():\n    raise OSError("{complaint}")\n'})

    outcome = suite(repo)

    assert (outcome.status, outcome.rules) == (3, ["not-set-up"]), outcome
    install, _, policy = outcome.errors[0]["next_step"].partition(" Or ")
    assert install == "Run `npx playwright install` in web."
    repo.set_policy(f"[tests]\n{policy.split('`')[1]}\n")
    assert suite(repo).status == 0


def test_a_file_that_does_not_load_on_the_base_either_is_not_this_changes_fault(project):
    project.commit({"test_old.py": "raise ValueError('long broken')\n"})
    project.write({"test_new.py": "import absent\n"})

    steps = {finding["path"]: finding["next_step"] for finding in suite(project).errors}

    assert "this change is not the cause" in steps["test_old.py"]
    assert "not the cause" not in steps["test_new.py"]


@pytest.mark.slow
def test_local_settings_are_lent_and_redacted_and_a_database_is_copied(project):
    password = random_text(24)
    test = (
        "import sqlite3\n\nimport local_settings\n\n\ndef test_local():\n"
        "    print(open('.env').read(), local_settings.MAIL_PASSWORD)\n"
        "    with sqlite3.connect('dev.sqlite3') as database:\n"
        "        assert database.execute('delete from items').rowcount == 1\n"
    )
    ignored = {".env": f"DB_PASSWORD={password}\n", "local_settings.py": f"MAIL_PASSWORD = '{password[::-1]}'\n"}
    settings = {".gitignore": "__pycache__\n.env\nlocal_*\n*.sqlite3\n", "pytest.ini": "[pytest]\naddopts = -s\n"}
    project.commit({"test_local.py": test} | ignored | settings)
    with closing(sqlite3.connect(project.path / "dev.sqlite3")) as database:
        database.executescript("create table items (name); insert into items values ('mine')")

        outcome = suite(project)

        assert database.execute("select * from items").fetchall() == [("mine",)]
    assert outcome.checks["tests"]["summary"].endswith("with the ignored .env, dev.sqlite3, local_settings.py"), outcome
    assert not any(secret.encode() in project.stored_bytes() for secret in (password, password[::-1]))

    project.set_policy('[tests]\nborrow = ["!.env"]\n')
    assert suite(project).rules == ["not-set-up"]


def test_init_proposes_the_servers_of_a_compose_file(project):
    compose = "services:\n  app:\n    image: shop\n  cache:\n    image: redis:7\n"
    project.write({"docker/compose.yml": compose})

    project.gate("init")

    proposed = '# setup = ["docker compose -f docker/compose.yml up -d --wait cache"]'
    assert proposed in (project.path / ".verify-gate.toml").read_text()


@pytest.mark.slow
def test_a_timeout_that_ends_with_the_machines_load_is_not_called_new(project, tmp_path):
    busy = f"import os\ndef test_start():\n    for name in os.listdir('{tmp_path}/load')[:1]:\n"
    busy += f"        os.rmdir('{tmp_path}/load/' + name)\n        raise TimeoutError\n"
    project.commit({"test_start.py": busy})
    project.write({"notes.txt": "x"})
    for name in ("first run", "second run"):
        (tmp_path / "load" / name).mkdir(parents=True)

    assert project.run("--only", "tests").rules == ["test-flaky"]
