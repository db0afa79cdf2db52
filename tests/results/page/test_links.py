"""In a browser: the view is in the address, and search leads to a run."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from selenium.webdriver import Keys

from tests.support.browser import eventually
from tests.support.repo import wait_until
from tests.support.served_archive import blocked_run, blocked_runs
from tests.support.transcripts import LIE, save


def test_the_view_outlasts_a_reload_another_tab_and_a_restart(browser, project, serve, tmp_path):
    session = save(tmp_path, "session.jsonl", LIE)
    older = project.run("--only", "critic", "--agent", "codex", "--trajectory", session).run["id"]
    newer = blocked_run(project, "--agent", "codex")["id"]
    blocked_run(project, "--agent", "aider")
    server = serve()

    def view():
        filters = browser.value("verdict"), browser.value("agent"), len(browser.texts(".runs li"))
        return filters, browser.texts(".tabs [aria-current]"), browser.texts(".timeline [aria-current] p a")

    browser.new_tab(server.link)
    browser.choose("verdict", "Blocked")
    browser.choose("agent", "codex")
    browser.sees("header", newer)
    browser.click(".runs a", "critic-score")
    browser.click(".finding a", "3")
    at_the_step = (("blocked", "codex", 2), ["Transcript"], ["3"])
    eventually(view, at_the_step)
    address = browser.driver.current_url

    browser.driver.refresh()
    eventually(view, at_the_step)
    browser.driver.back()
    browser.sees("header, .tabs [aria-current]", older, "Findings")
    browser.driver.back()
    browser.sees("header", newer)

    server.stop()
    serve()
    browser.new_tab(address)
    eventually(view, at_the_step)

    # A stranger has the address, and nothing that this browser has stored.
    browser.script("localStorage.clear()")
    browser.new_tab(address)
    browser.sees(".notices", "lacks the archive's key")
    assert server.key not in address
    assert "critic" not in browser.texts("body")[0]


def test_a_link_to_an_old_run_finds_its_place_in_the_list(browser, project, serve):
    ids = blocked_runs(project, 230)

    browser.new_tab(serve(ids[215]).link)

    eventually(lambda: browser.is_in_view(".runs [aria-current]"), True)
    browser.type("j")
    browser.sees("header", ids[216])


def test_a_suggestion_is_chosen_by_keyboard(browser, project, serve):
    wanted = blocked_run(project, "--agent", "claude-code")["id"]
    browser.new_tab(serve().link)
    browser.sees("header", wanted)
    blocked_run(project, "--agent", "codex")

    browser.type("/CLAU")
    browser.sees(".suggestions", "claude-code")
    browser.type(Keys.DOWN, Keys.ENTER)

    eventually(lambda: (browser.value("search"), len(browser.texts(".runs li"))), ("claude-code", 1))
    browser.type("/zebra")
    browser.sees("main", "No run matches")
    browser.click("main a", "Show all runs")
    eventually(lambda: (browser.value("search"), len(browser.texts(".runs li"))), ("", 2))


def test_an_open_tab_keeps_the_key_from_whatever_takes_the_port(browser, serve):
    server, requests = serve(), []
    browser.new_tab(server.link)
    browser.sees("main", "No runs yet")
    server.stop()

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(f"{self.path} {self.headers}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"proof": "", "stamp": ""}')

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", server.address.port), Listener) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,)).start()
        try:
            wait_until(lambda: requests)
            browser.sees(".notices", "lacks the archive's key")
        finally:
            other.shutdown()
    assert server.key not in "".join(requests)
