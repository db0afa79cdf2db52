"""Stands for whatever reacts to a pull request on the forge: CI, or a bot."""

import threading

from gate.forges.markers import marker


class Reactions:
    """Calls each function with every open pull request, again and again, until it returns True for that commit."""

    def __init__(self, forge, *reactions):
        self._client, self._reactions = forge.client("maintainer"), reactions
        self._closing, self._thread, self._failure = threading.Event(), threading.Thread(target=self._poll), None

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()
        if self._failure:
            raise self._failure

    def _poll(self):
        done = set()
        try:
            while not self._closing.wait(0.3):
                for pull in self._client.pulls("open"):
                    done |= {
                        (pull.head, each) for each in self._reactions if (pull.head, each) not in done and each(pull)
                    }
        except Exception as error:
            self._failure = error


def ci_that_needs(forge, path, log):
    """It fails, with that log, until the commit has that file."""

    def react(pull):
        is_there = forge.repo.call("git", "cat-file", "-e", f"{pull.head}:{path}").returncode == 0
        forge.set_check(pull.head, "build", *(["success"] if is_there else ["failure", log]))
        return True

    return react


def post_as_bot(forge, pull, layer, verdict, commit=None, account="bot", **facts):
    body = f"{marker(layer, commit=commit or pull.head, verdict=verdict, **facts)}\n\nSaid by {account}: {verdict}"
    if layer == "qa":
        forge.comment(pull.number, body, account)
    else:
        forge.review(pull.number, "comment", body, account=account)
