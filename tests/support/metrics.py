"""Merging pull requests, and reading the figures of `metrics`."""

import json


def figures(forge, *options):
    done = forge.repo.gate("metrics", "--format", "json", *options, env=forge.env("maintainer"))
    assert done.returncode == 0, done.stderr
    listed = json.loads(done.stdout)["figures"]
    assert all(figure["definition"] for figure in listed)
    return {
        (figure["name"], row["group"]): (row["value"], row["sample"]) for figure in listed for row in figure["rows"]
    }


def merge(forge, pull, method="merge"):
    forge.merge(pull.number, method)
    forge.repo.git("checkout", "-q", "main")
    forge.repo.git("pull", "-q")
