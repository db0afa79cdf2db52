"""Reading the archive through the command line, and a server for it to pull runs from."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


def listed(repo, *args):
    return json.loads(repo.gate("archive", "list", "--format", "json", *args).stdout)


class ArtifactServer(ThreadingHTTPServer):
    """A stand-in for the two calls of GitHub's artifact API, whose downloads redirect to storage."""

    def __init__(self, artifacts):
        self.downloads, server = [], self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address, has_token = urlsplit(self.path), self.headers["Authorization"] == "Bearer read-only"
                path = address.path.removeprefix("/repos/acme/shop/actions/artifacts")
                status, body = (302 if has_token else 401), b""
                if path.startswith("/storage/"):
                    server.downloads.append((number := int(path.split("/")[2]), has_token))
                    status, body = 200, artifacts[number][1]
                elif has_token and not path:
                    start = 100 * (int(parse_qs(address.query)["page"][0]) - 1)
                    items = [{"id": n, "expired": False, **item} for n, (item, _) in enumerate(artifacts)]
                    status, body = 200, json.dumps({"artifacts": items[start : start + 100]}).encode()
                self.send_response(status)
                self.send_header("Location", f"/storage{path}")
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
