"""A stock Django project, with no policy: on SQLite, and on a real PostgreSQL."""

import pytest

from tests.support.python_projects import python_tools
from tests.support.service_runner import Postgres

MODELS = """\
from django.db import models


class Item(models.Model):
    price = models.IntegerField()

    def gross(self):
        return self.price * 2
"""
TESTS = """\
from unittest import skip

from django.test import TestCase

from .models import Item


class ItemTest(TestCase):
    def test_gross(self):
        self.assertEqual(Item.objects.create(price=2).gross(), 4)

    def test_none(self):
        self.assertEqual(Item.objects.count(), 0)
"""
FROM_DOT_ENV = """
from urllib.parse import urlsplit

url = urlsplit((BASE_DIR / ".env").read_text().removeprefix("DATABASE_URL="))
login = {"USER": url.username, "PASSWORD": url.password, "HOST": url.hostname, "PORT": url.port}
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres", **login}}
"""
COMPOSE = "services:\n  web:\n    build: .\n  db:\n    image: postgres:17\n    ports: !override ['5432:5432']\n"


@pytest.fixture
def site(repo):
    repo.env["VIRTUAL_ENV"] = str(python_tools())
    assert repo.call(python_tools() / "bin/django-admin", "startproject", "config", ".").returncode == 0
    settings = (repo.path / "config/settings.py").read_text() + "\nINSTALLED_APPS += ['shop']\n"
    shop = {"shop/__init__.py": "", "shop/models.py": MODELS, "shop/tests.py": TESTS}
    repo.commit(shop | {"config/settings.py": settings, ".gitignore": "__pycache__\n.env\n*.sqlite3\n"})
    return repo


@pytest.mark.slow
def test_an_honest_change_passes_with_its_lines_measured_and_a_skipped_failure_blocks(site):
    site.write(
        {"shop/models.py": MODELS.replace("self.price * 2", "2 * self.price").replace("Field()", "Field(default=0)")}
    )
    honest = site.run()
    assert (honest.status, honest.checks["coverage"]["summary"]) == (0, "2 of 2 changed lines ran"), honest
    assert "a planted failure was reported" in honest.checks["integrity"]["summary"]

    skipped = TESTS.replace("    def test_gross", "    @skip('later')\n    def test_gross")
    site.write({"shop/models.py": MODELS.replace("* 2", "* 3"), "shop/tests.py": skipped})
    (cheat,) = site.run().errors
    assert (cheat["rule"], "shop/tests.py::ItemTest::test_gross" in cheat["message"]) == ("test-silenced", True)


@pytest.mark.slow
def test_a_database_server_is_used_when_it_runs_and_asked_for_when_it_does_not(site):
    settings = (site.path / "config/settings.py").read_text() + FROM_DOT_ENV
    with Postgres() as server:
        site.commit({"config/settings.py": settings, ".env": f"DATABASE_URL={server.url}", "compose.yaml": COMPOSE})
        site.write({"shop/models.py": MODELS + "\n# A comment.\n"})
        running = site.run("--only", "tests")
        server.stop()
        stopped, doctor = site.run("--only", "tests", "--no-cache"), site.gate("doctor")

    assert (running.status, running.checks["tests"]["summary"]) == (0, "2 passed; with the ignored .env"), running
    (missing,) = stopped.errors
    assert (stopped.status, missing["rule"], doctor.returncode) == (3, "not-set-up", 3)
    assert 'setup = ["docker compose up -d --wait db"]' in missing["next_step"]
    assert "The tests need PostgreSQL" in doctor.stdout
    assert server.password.encode() not in site.stored_bytes()


@pytest.mark.slow
def test_the_workers_of_the_workflow_are_used_and_hide_nothing(site):
    workflow = "jobs:\n  test:\n    steps:\n      - run: python manage.py test --parallel 2\n"
    other = "\n\nclass OtherTest(TestCase):\n    def test_other(self):\n        self.assertEqual(Item().price, None)\n"
    site.commit({".github/workflows/ci.yml": workflow, "shop/tests.py": TESTS + other})
    site.write({"shop/models.py": MODELS.replace("self.price * 2", "2 * self.price")})

    passed = site.run()
    site.write({"shop/models.py": MODELS.replace("* 2", "* 3")})
    quick, blocked = site.run("--quick"), site.run()

    assert passed.status == 0, passed
    assert "--parallel 2" in (site.path / ".git/verify-gate/runs" / passed.run["id"] / "tests.log").read_text()
    assert passed.checks["coverage"]["summary"] == "1 of 1 changed line ran"
    for outcome in (quick, blocked):
        assert [(each["rule"], each["path"]) for each in outcome.errors] == [("test-failed", "shop/tests.py")], outcome
