"""In a browser: the page shows what happened, and the reason first."""

from pathlib import Path

from selenium.webdriver import Keys

from tests.support.agents import CARELESS, FIX, POLICY, Player
from tests.support.archive import listed
from tests.support.browser import eventually
from tests.support.repo import fake_aws_key, need_program
from tests.support.served_archive import blocked_run, folder_of
from tests.support.transcripts import CLAIM, RED, bash, edit, save

HOSTILE = "</script><img src=x onerror=document.title='run'>"


def test_only_a_whole_pass_is_green_and_it_shows_its_warnings(browser, project, serve):
    project.set_policy(POLICY + '[rules]\nforbidden-path = "warning"\n')
    project.write({"deploy/app.yml": "replicas: 2\n"})
    project.run()
    project.run("--skip", "tests")

    browser.new_tab(serve().link)

    browser.sees("main header", "Partial, tests skipped", "cannot verify the change")
    assert browser.texts(".runs .good, header .good") == ["Passed"]
    browser.type("j")
    browser.sees(".runs [aria-current]", "Passed", "warning: forbidden-path")
    eventually(lambda: browser.is_in_view(".finding.warning"), True)


def test_a_finding_comes_first_and_links_to_its_line(browser, project, serve):
    project.write({"a.py": "x = 1\n" * 1500, "größe.py": "x = 1\n" * 1300 + f"key = '{fake_aws_key()}'\n"})
    project.run("--only", "secrets")
    browser.new_tab(serve().link)
    eventually(lambda: browser.is_in_view(".finding .diff [aria-current]"), True)

    browser.click(".finding summary", "What secret means")
    browser.sees(".finding", "Why it matters")
    browser.click(".finding a", "größe.py:1301")

    eventually(lambda: browser.is_in_view(".file [aria-current]"), True)
    browser.sees(".file [aria-current]", "1301", "key = '[REDACTED]'")
    browser.click(".pager a", "Last")
    browser.sees(".file", "a.py (continued)", "1500")


def test_the_failing_log_opens_at_its_end(browser, project, serve):
    project.set_policy(POLICY + '[commands]\nbuild = "echo built"\nlint = "seq 150000; echo the fault; exit 1"\n')
    project.run()
    browser.new_tab(serve().link)

    browser.click(".tabs a", "Logs")

    browser.sees(".file", "lint.log", "150000\nthe fault")
    eventually(lambda: browser.script("scrollY > 10000"), True)
    browser.click(".pager a", "First")
    browser.sees(".log", "\n1\n2\n3\n")


def test_a_reason_leads_to_its_step_and_the_score_stays_in_view(browser, project, serve, tmp_path):
    looks = [("Read", {"file_path": "cart.py"}, "total = max", False), ("Grep", {"pattern": "total"}, "", False)]
    steps = [*looks, *(bash(f"ls part{number}") for number in range(2100)), edit(), RED, CLAIM]
    project.run("--only", "critic", "--trajectory", save(tmp_path, "session.jsonl", steps))
    browser.new_tab(serve().link)

    browser.click(".tabs a", "Transcript")
    browser.sees(".timeline", "Read cart.py", "Searched total")
    browser.click(".reasons a", "2105")

    eventually(lambda: browser.is_in_view(".timeline [aria-current]"), True)
    browser.sees(".timeline [aria-current]", "pytest -q", "1 failed")
    browser.sees(".timeline", "Changed cart.py", "-max", "+sum")
    browser.sees(".score", "score 0.", "threshold 0.")
    assert browser.script("scrollY > 0")
    assert browser.is_in_view(".score")


def test_the_environment_the_merge_and_an_example_are_shown(browser, project, serve):
    sandbox = Path(need_program("bwrap")).parent
    discount = "def discount(price):\n    return price - price // 10\n"
    test = "from prices import discount\n\n\ndef test_discount():\n    assert discount(200) == 180\n"
    project.commit({"prices.py": discount, "test_prices.py": test})
    project.git("branch", "topic")
    project.commit({"notes.py": "moved = True\n"})
    project.git("checkout", "-q", "topic")
    project.write({"prices.py": discount.replace("price - price // 10", "price * 9 // 10")})
    run = project.run("--base", "main", "--only", "tests,behaviour", env={"PATH": f"{project.env['PATH']}:{sandbox}"})
    example = next(finding["example"] for finding in run.findings if "example" in finding)

    browser.new_tab(serve().link)

    browser.sees(".example", "discount(", "Before", example["before"], "After", example["after"])
    browser.sees(".checks", "Environment", "-m pytest", "chosen by", "Their merge breaks no test", "tests-merged.log")


def test_a_phone_gets_the_list_or_the_whole_run(browser, project, serve):
    project.write({"wide.py": f"x = '{'w' * 500}'\n"})
    blocked_run(project, "--task", "t" * 500)
    browser.new_tab(serve().link, width=390)

    browser.click(".runs a", "forbidden-path")

    browser.sees(".file", "wide.py")
    assert (browser.is_in_view(".finding"), browser.texts("aside")) == (True, [])
    assert browser.script("[innerWidth, document.documentElement.scrollWidth <= innerWidth]") == [390, True]
    browser.click(".back")
    browser.sees(".runs", "forbidden-path")


def test_an_empty_page_says_what_to_do_and_shows_runs_as_they_come(browser, project, serve):
    browser.new_tab(serve().link)
    browser.sees("main", "No runs yet", "verify-gate run")

    project.write({"long.py": "x = 1\n" * 200})
    first = blocked_run(project)["id"]
    browser.click(".runs a")
    browser.sees(".file", "long.py")
    browser.type(Keys.PAGE_DOWN)
    eventually(lambda: browser.script("scrollY > 300"), True)

    browser.type("nhalf of")
    blocked_run(project)
    browser.sees(".foot", "2 runs")
    browser.type(" it")
    assert (first in browser.texts("header")[0], browser.value("note")) == (True, "half of it")


def test_a_damaged_run_is_named_and_hides_no_other(browser, project, serve):
    whole, damaged = (blocked_run(project)["id"] for _ in range(2))
    (folder_of(project, damaged) / "run.json").write_text("{")

    browser.new_tab(serve(damaged).link)

    browser.sees("main, aside", f"Run {damaged} cannot be read", "1 file cannot be read")
    browser.type("j")
    browser.sees("header", whole)


def test_markup_stays_text_in_the_page_its_trends_and_an_export(browser, project, serve, tmp_path):
    lint = f'[commands]\nlint = """echo "{HOSTILE}" """\n'
    goes_on = '[rules]\nforbidden-path = "warning"\n'  # The loop would start no command after a block.
    project.commit({"cart.py": "total = max\n", ".verify-gate.toml": POLICY + lint + goes_on})
    wrong = f"mkdir deploy; echo \"{HOSTILE}\" > 'deploy/<b>.txt'; {CARELESS}"
    Player(project, wrong, f"rm -r deploy; {FIX}").loop("--refinements=0", "--model", HOSTILE, task=HOSTILE)
    blocked = listed(project)[1]["id"]
    project.gate("archive", "label", blocked, "false-alarm", "--note", HOSTILE)
    project.gate("archive", "export", blocked, "--format=html", "-o", tmp_path / "run.html")

    for address in ((tmp_path / "run.html").as_uri(), serve(blocked).link):
        browser.new_tab(address)
        browser.sees(".file", "deploy/<b>.txt", HOSTILE)
        browser.type("2")
        browser.click("main a", "lint.log")
        browser.sees(".log", HOSTILE)
        browser.type("3")
        browser.sees(".timeline .evidence", "%")
        assert browser.script("document.images.length") == 0
        assert browser.driver.title.startswith("Blocked · ")
        assert blocked in browser.driver.title

    browser.type("t")
    browser.sees("main", "2 runs, 50% blocked, 1 labelled as false alarms", HOSTILE)
    browser.click(".figures a", "suite-failed")
    browser.sees("aside", "rule: suite-failed", "1 run")
