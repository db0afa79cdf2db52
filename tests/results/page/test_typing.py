"""In a browser: nothing that a person types is lost, or lands on another run."""

import pytest
from selenium.webdriver import Keys

from tests.support.archive import listed
from tests.support.browser import eventually
from tests.support.served_archive import blocked_runs, folder_of, stored_label

NOTE = "just a run: ok, cut 1/2"  # Most of these are shortcuts too.


@pytest.fixture
def opened(browser, project, serve):
    """Opens an archive of that many runs on one of them. Returns their ids, and the server."""

    def open_on(count, position=0):
        ids = blocked_runs(project, count)
        server = serve(ids[position])
        browser.new_tab(server.link)
        browser.sees(".findings", "forbidden-path")
        return ids, server

    return open_on


def test_labelling_hides_no_run_from_more(browser, project, opened):
    ids, _ = opened(292)
    browser.choose("label", "unlabelled")

    browser.type("rj" * 20)
    eventually(lambda: stored_label(project, ids[19]), ("right", ""))
    for shown in ("100 runs", "200 runs"):
        browser.sees(".foot", shown)
        browser.click(".foot button", "More")

    browser.sees(".foot", "292 runs")
    assert browser.texts(".runs .label").count("") == len(listed(project, "--label=none")) == 272


@pytest.mark.parametrize("position", [0, 99], ids=["within the list", "at the end of its page"])
def test_quick_keys_reach_the_runs_that_were_meant(browser, project, opened, position):
    ids, _ = opened(103, position)
    browser.delay_requests(150)

    browser.type("xjn", NOTE, "x", Keys.BACKSPACE, Keys.ENTER, "jr")

    expected = [("false-alarm", ""), (None, NOTE), ("right", ""), (None, "")]
    eventually(lambda: [stored_label(project, run) for run in ids[position : position + 4]], expected)


@pytest.mark.parametrize("keys", ["unl", Keys.DOWN], ids=["by its letters", "by an arrow"])
def test_r_after_choosing_a_filter_labels_the_run(browser, project, opened, keys):
    ids, _ = opened(2)

    browser.type("/", Keys.TAB, Keys.TAB, keys, "r")

    eventually(lambda: stored_label(project, ids[0]), ("right", ""))
    assert browser.value("label") == "none"


def test_a_newer_note_is_not_overwritten_in_silence(browser, project, opened):
    (run,), server = opened(1)
    browser.type("nmine")
    server.label(run, note="from another tab", seen={"note": ""})

    browser.type(Keys.ENTER)

    browser.sees(".notices", "Not saved", "from another tab", "mine")
    assert stored_label(project, run) == (None, "from another tab")
    browser.click(".notices button", "Keep both")
    eventually(lambda: stored_label(project, run), (None, "from another tab\nmine"))


def test_a_note_saved_elsewhere_shows_and_is_kept(browser, project, opened):
    (run,), server = opened(1)
    server.label(run, note="from another tab", seen={"note": ""})

    browser.type("r")

    eventually(lambda: browser.value("note"), "from another tab")
    eventually(lambda: stored_label(project, run), ("right", "from another tab"))


def test_a_failed_save_stays_in_view_until_it_is_saved(browser, project, serve, opened):
    ids, server = opened(3)
    server.stop()

    browser.type("xn", NOTE, Keys.ENTER)
    browser.sees(".notices", "Not saved", NOTE)
    browser.type("jj1")
    browser.sees("header, .notices", ids[2], "Not saved", NOTE)

    serve()
    eventually(lambda: stored_label(project, ids[0]), ("false-alarm", NOTE))
    browser.sees(".findings", "forbidden-path")
    eventually(lambda: browser.texts(".notice"), [])


def test_a_refused_note_outlasts_a_reload(browser, project, opened):
    (run,), _ = opened(1)
    browser.type("n")
    browser.script("document.execCommand('insertText', false, 'x'.repeat(4001))")
    browser.type(Keys.ENTER)
    browser.sees(".notices", "can have 4,000 characters")

    browser.driver.refresh()

    browser.sees(".notices, .findings", "Not saved", "forbidden-path")
    browser.type("n", Keys.BACKSPACE, Keys.ENTER)
    eventually(lambda: stored_label(project, run), (None, "x" * 4000))


def test_a_closed_tab_leaves_its_unsaved_note_to_the_next(browser, project, opened):
    (run,), server = opened(1)
    browser.delay_requests(60_000)
    browser.type("n", NOTE)

    assert browser.close_tabs() == []
    browser.new_tab(server.link)

    browser.sees(".notices", "Not saved", NOTE)
    browser.click(".notices button", "Save")
    eventually(lambda: stored_label(project, run), (None, NOTE))


def test_escape_saves_nothing_and_can_be_undone(browser, project, opened):
    (run,), _ = opened(1)

    browser.type("nkept", Keys.ENTER, "n and more", Keys.ESCAPE, "r")

    eventually(lambda: stored_label(project, run), ("right", "kept"))
    assert browser.value("note") == "kept"
    browser.click(".labelling button", "Restore")
    browser.type(Keys.ENTER)
    eventually(lambda: stored_label(project, run), ("right", "kept and more"))


def test_a_run_with_a_damaged_label_is_shown_and_labelled_again(browser, project, opened):
    ids, _ = opened(2)
    (folder_of(project, ids[1]) / "label.json").write_text("{")

    browser.type("j")
    browser.sees("main", ids[1], "forbidden-path", "label is damaged")
    browser.type("x")

    browser.sees(".labelling", "Saved")
    assert stored_label(project, ids[1]) == ("false-alarm", "")
