"""The page's server: who gets in, what a link is good for, and its routes."""

import json
import socket
import stat

from tests.support.archive import listed
from tests.support.repo import wait_until
from tests.support.served_archive import blocked_run, blocked_runs, folder_of, stored_label


def test_only_the_pages_own_requests_are_answered(project, serve):
    run_id = blocked_run(project)["id"]
    server = serve()
    key, label, right = {"X-Key": server.key}, f"/api/runs/{run_id}/label", json.dumps({"judgement": "right"})
    strangers = [{}, {"X-Key": "é"}, key | {"Host": "rebound.example"}, key | {"Origin": "https://other.example"}]
    paths = ["/api/runs", "/api/changes", "/api/stats", f"/api/runs/{run_id}", f"/api/runs/{run_id}/overview"]

    statuses = {server.request(path, headers=headers)[0] for path in paths for headers in strangers}
    statuses |= {server.request(label, right, headers)[0] for headers in strangers}

    assert (server.address.hostname, statuses, listed(project, "--label=any")) == ("127.0.0.1", {403}, [])
    assert server.key not in server.request("/", headers={})[1] + server.request("/api/proof", headers={})[1]
    assert stat.S_IMODE((project.path / ".git/verify-gate/page.json").stat().st_mode) == 0o600


def test_a_malformed_request_is_refused(project, serve):
    run = f"/api/runs/{blocked_run(project)['id']}"
    server = serve()
    missing = ["/api/runs/../../config", f"{run}/label", f"{run}/diff/2", f"{run}/logs/..%2F..%2Fpage.json/1"]
    bodies = ["[", "[]", '{"judgement": "odd"}', '{"judgement": "missed"}', '{"note": "x", "seen": 1}']

    assert {server.request(path)[0] for path in missing} == {404}
    assert {server.request(f"/api/runs?{query}")[0] for query in ("offset=x", "since=soon")} == {400}
    assert {server.request(f"{run}/label", body)[0] for body in bodies} == {400}


def test_the_released_routes_answer_as_they_did(project, serve):
    ids = blocked_runs(project, 103)
    server = serve()

    saved = server.label(ids[0], judgement="right", cause="deploy", note="as it should")
    replaced = server.label(ids[0], judgement="false-alarm")
    page, run = server.get("runs", offset=100), server.get(f"runs/{ids[0]}")

    assert server.link == f"http://{server.address.netloc}/#key={server.key}"
    assert (saved[1]["note"], replaced[1]["note"], run["label"]["judgement"]) == ("as it should", "", "false-alarm")
    assert ([each["id"] for each in page["runs"]], page["more"], page["project"]) == (ids[100:], False, "project")
    assert (run["run"]["id"], run["logs"], run["steps"]) == (ids[0], {}, [])
    assert "+replicas: 2" in run["patch"]
    assert server.get("stats")["blocked"] == 103


def test_a_link_is_the_same_after_a_restart(project, serve):
    run_id = blocked_run(project)["id"]
    first = serve("last")
    first.stop()

    assert serve(run_id).link == first.link == f"http://{first.address.netloc}/?run={run_id}#key={first.key}"


def test_a_second_serve_links_to_the_first_and_takes_over(project, serve):
    run_id = blocked_run(project)["id"]
    first, second = serve(), serve(run_id)
    first.stop()

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", first.address.port)) == 0

    wait_until(is_listening)
    assert "takes over" in second.remark
    assert (second.address.netloc, first.get("runs")["runs"][0]["id"]) == (first.address.netloc, run_id)


def test_the_key_is_replaced_when_another_program_has_the_port(serve):
    first = serve()
    first.stop()

    with socket.create_server(("127.0.0.1", first.address.port)):
        second = serve()

    assert second.request("/api/runs", headers={"X-Key": first.key})[0] == 403
    assert "earlier links no longer work" in second.stop()


def test_an_unknown_run_is_named(project):
    done = project.gate("archive", "serve", "nothing")

    assert (done.returncode, done.stdout) == (2, "")
    assert "No run matches `nothing`" in done.stderr


def test_an_edit_replaces_only_what_its_author_saw(project, serve):
    run_id = blocked_run(project)["id"]
    server = serve()
    server.label(run_id, note="newer", seen={"note": ""})

    other_field = server.label(run_id, judgement="right", seen={"judgement": None})
    same_field = server.label(run_id, note="older", seen={"note": ""})

    assert (other_field[0], same_field[0], same_field[1]["label"]["note"]) == (200, 409, "newer")
    assert stored_label(project, run_id) == ("right", "newer")


def test_a_judgement_from_the_command_line_keeps_the_note(project, serve):
    run_id = blocked_run(project)["id"]
    serve().label(run_id, note="from the page", seen={})

    labels = []
    for words in (["right"], ["right", "--note", ""], ["right", "--note", "anew"], ["none"]):
        project.gate("archive", "label", run_id, *words)
        labels.append(stored_label(project, run_id))

    assert labels == [("right", "from the page"), ("right", ""), ("right", "anew"), (None, "")]


def test_a_damaged_label_is_set_aside(project, serve):
    run_id = blocked_run(project)["id"]
    (folder_of(project, run_id) / "label.json").write_text('{"note": "half of a no')
    server = serve()

    assert server.get(f"runs/{run_id}")["label"] is None
    assert server.label(run_id, judgement="right", seen={"judgement": None})[0] == 200
    assert "half of a no" in (folder_of(project, run_id) / ".label.json.damaged").read_text()
    assert project.gate("archive", "verify").returncode == 0


def test_a_run_with_only_a_note_is_not_pruned(project, serve):
    noted, _ = blocked_runs(project, 2)
    serve().label(noted, note="ask about this", seen={})

    project.gate("archive", "prune", "--before", "2999-01-01")

    assert [run["id"] for run in listed(project)] == [noted]
    assert "ask about this" in project.gate("archive", "show", noted).stdout
