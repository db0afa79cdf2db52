"""The review page: its server, and the page itself in a real Chromium."""

import http.client
import importlib.util
import json
import shutil
from urllib.parse import urlsplit

import pytest

from tests.support.agents import CARELESS, FIX, POLICY, Player
from tests.support.archive import listed
from tests.support.repo import need

HOSTILE = "</script><img src=x onerror=document.title='run'>"


@pytest.fixture
def served(repo):
    """A blocked attempt and then a pass, with markup wherever text can get in."""
    lint = f'[commands]\nlint = """echo "{HOSTILE}" """\n'
    goes_on = '[rules]\nforbidden-path = "warning"\n'  # The loop would start no command after a block.
    repo.commit({"cart.py": "total = max\n", ".verify-gate.toml": POLICY + lint + goes_on})
    wrong = f"mkdir deploy; echo \"{HOSTILE}\" > 'deploy/<b>.txt'; {CARELESS}"
    Player(repo, wrong, f"rm -r deploy; {FIX}").loop("--refinements=0", "--model", HOSTILE, task=HOSTILE)
    server = repo.start_gate("archive", "serve")
    repo.address = server.stdout.readline().strip()
    yield repo
    server.terminate()
    assert server.communicate()[1] == ""


@pytest.mark.slow
def test_only_the_pages_own_requests_are_answered(served):
    address = urlsplit(served.address)
    key, label = {"X-Key": address.fragment.removeprefix("key=")}, f"/api/runs/{listed(served)[0]['id']}/label"

    def status(path, headers, body=None):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request("GET" if body is None else "POST", path, body, headers)
        answer = connection.getresponse().status
        connection.close()
        return answer

    right = json.dumps({"judgement": "right"})
    assert address.hostname == "127.0.0.1"
    assert [status("/api/runs", headers) for headers in ({}, {"X-Key": "é"}, key | {"Host": "rebound.example"})] == [
        403
    ] * 3
    assert [status(label, headers, right) for headers in ({}, key | {"Origin": "https://other.example"})] == [403] * 2
    assert [status(path, key) for path in ("/api/runs/../../config", label, "/api/runs?offset=x")] == [404, 404, 400]
    assert [status(label, key, body) for body in ("[", "[]", '{"judgement": "odd"}')] == [400] * 3
    assert listed(served, "--label=any") == []
    assert (status("/api/runs", key), status(label, key, right), len(listed(served, "--label=right"))) == (200, 200, 1)


@pytest.fixture
def page():
    chromium = need("chromium and playwright", importlib.util.find_spec("playwright") and shutil.which("chromium"))
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.trouble, page.hosts = [], set()
        page.on("pageerror", lambda error: page.trouble.append(error))
        page.on("console", lambda message: page.trouble.append(message.text))
        page.on("request", lambda request: page.hosts.add(urlsplit(request.url).hostname))
        yield page


def test_a_morning_review_from_the_keyboard(page, served, tmp_path):
    from playwright.sync_api import expect

    page.goto(served.address)
    expect(page.locator("h2")).to_contain_text("Passed")
    page.keyboard.press("j")
    expect(page.locator(".file", has_text="deploy/<b>.txt").locator(".finding")).to_contain_text("forbidden-path")
    expect(page.locator(".added")).to_contain_text(HOSTILE)
    page.keyboard.press("x")
    expect(page.locator(".runs .label")).to_have_text("false alarm")
    page.keyboard.type("nops agreed\n2")
    expect(page.locator("details", has_text="lint")).to_contain_text(HOSTILE)
    page.keyboard.press("3")
    expect(page.locator(".timeline .evidence").first).to_contain_text("%")
    assert "label: false-alarm; ops agreed" in served.gate("archive", "show", listed(served)[1]["id"]).stdout
    page.keyboard.press("t")
    expect(page.locator("h2")).to_have_text("2 runs, 50% blocked, 1 labelled as false alarms")
    expect(page.locator("svg rect")).to_have_count(3)
    page.select_option("[name=verdict]", "blocked")
    expect(page.locator(".runs li")).to_have_count(1)

    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    served.gate("archive", "export", listed(served)[1]["id"], "--format=html", "-o", tmp_path / "run.html")
    page.goto((tmp_path / "run.html").as_uri())
    expect(page.locator(".task")).to_have_text(HOSTILE)
    assert (len(colours), page.title(), page.locator("img").count()) == (2, "verify-gate", 0)
    assert (page.trouble, page.hosts) == ([], {"127.0.0.1", None})
