"""A gate's status holds only for the tip of the target that it saw."""

import pytest

from tests.pull_requests.service.test_jobs import HONEST, automation, states
from tests.support.repo import need_program, wait_until
from tests.support.service_runner import RunningService

pytestmark = pytest.mark.slow
# It passes on the target, and fails once the pull request changes the price.
PINS_THE_PRICE = {"test_price.py": "from prices import PRICE\n\n\ndef test_price():\n    assert PRICE == 2\n"}


def push_to_main(hosted, files):
    hosted.repo.git("checkout", "-q", "main")
    hosted.repo.commit(files)
    hosted.repo.git("push", "-q")


def kinds(service, pull):
    return sorted(job["kind"] for job in service.jobs() if job["number"] == pull.number)


def test_a_merge_that_moves_the_target_runs_the_gate_again_and_not_the_review(gitea, tmp_path):
    need_program("bwrap")
    push_to_main(gitea, {"prices.py": "PRICE = 2\n"})
    other = gitea.open_pull(PINS_THE_PRICE, draft=True)
    config = "forge.poll_seconds = 0\n" + automation("gate") + automation("review")

    with RunningService(gitea, tmp_path / "service", config) as service:
        pull = gitea.open_pull(HONEST)
        assert service.wait_for(pull.head, "gate").state == "success"
        gitea.client("author").mark_ready(other)
        gitea.merge(other.number)

        assert "[merge-fails]" in service.wait_for(pull.head, "gate", ["failure"]).summary
        assert kinds(service, pull) == ["gate", "gate", "review"]


def test_a_move_is_gated_once_though_the_service_is_killed_as_it_notices(github, tmp_path):
    need_program("bwrap")
    push_to_main(github, {"prices.py": "PRICE = 2\n"})
    config = "forge.poll_seconds = 0\nlimits.lease_seconds = 3\n" + automation("gate")
    service = RunningService(github, tmp_path / "service", config)

    class KillingList(list):
        def append(self, status):
            super().append(status)
            if len(self) == 4:  # The job is recorded and shown, and the new tip is not yet remembered.
                service.process.kill()

    github.state.statuses = KillingList()
    with service:
        pull = github.open_pull(HONEST)
        service.wait_for(pull.head, "gate")
        push_to_main(github, PINS_THE_PRICE)
        github.server.deliver(github.state, "push", {"ref": "refs/heads/main"})
        service.process.wait(60)

    with service:
        assert service.wait_for(pull.head, "gate").state == "failure"
        assert kinds(service, pull) == ["gate", "gate"]


def test_polling_finds_a_move_that_came_while_the_service_was_down(github, tmp_path):
    need_program("bwrap")
    pull = github.open_pull(HONEST)
    service = RunningService(
        github, tmp_path / "service", "forge.poll_seconds = 1\n" + automation("gate"), webhook=False
    )
    with service:
        assert service.wait_for(pull.head, "gate").state == "success"

    push_to_main(github, {".verify-gate.toml": '[paths]\nforbid = ["prices.py"]\n'})

    with service:
        wait_until(lambda: "failure" in states(github, pull.head, "gate"), 60)
        assert kinds(service, pull) == ["gate", "gate"]


def test_no_old_pass_stands_after_a_reopening_or_a_move_that_git_could_not_confirm(github, tmp_path):
    need_program("bwrap")
    push_to_main(github, {".verify-gate.toml": "[tests]\nenabled = false\n"})
    with RunningService(github, tmp_path / "service", "forge.poll_seconds = 0\n" + automation("gate")) as service:
        pull = github.open_pull(HONEST)
        service.wait_for(pull.head, "gate")
        github.close(pull.number)
        push_to_main(github, {".verify-gate.toml": '[tests]\nenabled = false\n[paths]\nforbid = ["prices.py"]\n'})
        github.api("maintainer", "PATCH", f"pulls/{pull.number}", {"state": "open"})
        service.wait_for(pull.head, "gate", ["failure"])

        push_to_main(github, {".verify-gate.toml": "[tests]\nenabled = false\n"})
        github.server.fail("GET .*info/refs.*", 502)
        github.server.deliver(github.state, "push", {"ref": "refs/heads/main"})
        service.wait_for(pull.head, "gate", ["success"])

    assert "were not looked up" in service.log
