"""`archive serve`, and archives with many runs."""

import http.client
import json
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode, urlsplit


class ServedArchive:
    def __init__(self, repo, *arguments):
        self._process = repo.start_gate("archive", "serve", *arguments)
        self.link = self._process.stdout.readline().strip()
        assert self.link, self._process.communicate()[1]
        self.remark = self._process.stdout.readline()
        self.address = urlsplit(self.link)
        self.key = self.address.fragment.removeprefix("key=")

    def stop(self):
        """Returns what it wrote to standard error."""
        if self._process.returncode is not None:
            return ""
        self._process.terminate()
        return self._process.communicate()[1]

    def request(self, path, body=None, headers=None):
        """The status and the text."""
        connection = http.client.HTTPConnection(self.address.netloc)
        method = "GET" if body is None else "POST"
        connection.request(method, path, body, {"X-Key": self.key} if headers is None else headers)
        response = connection.getresponse()
        answer = response.status, response.read().decode()
        connection.close()
        return answer

    def get(self, path, **query):
        status, text = self.request(f"/api/{path}?{urlencode(query)}")
        assert status == 200, text
        return json.loads(text)

    def label(self, run_id, **body):
        status, text = self.request(f"/api/runs/{run_id}/label", json.dumps(body))
        return status, json.loads(text)


def folder_of(repo, run_id):
    return repo.path / ".git/verify-gate/runs" / run_id


def stored_label(repo, run_id):
    """The judgement and the note."""
    file = folder_of(repo, run_id) / "label.json"
    label = json.loads(file.read_text()) if file.exists() else {}
    return label.get("judgement"), label.get("note", "")


def blocked_run(repo, *arguments):
    """A real one that takes no time."""
    repo.write({"deploy/app.yml": "replicas: 2\n"})
    run = repo.run("--only", "paths", *arguments).run
    assert run["verdict"] == "blocked"
    return run


def blocked_runs(repo, count):
    """The ids of one real run and of older copies of it, newest first. Every two copies start at the same time."""
    run = blocked_run(repo)
    ids = []
    for number in range(count - 1):
        started = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number // 2)
        copy = run | {"id": f"{started:%Y%m%d-%H%M%S}-{number:08x}", "started": started.isoformat()}
        folder_of(repo, copy["id"]).mkdir()
        (folder_of(repo, copy["id"]) / "run.json").write_text(json.dumps(copy))
        ids.append(copy["id"])
    return [run["id"], *reversed(ids)]
