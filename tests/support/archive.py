"""Reading the archive through the command line."""

import json


def listed(repo, *args):
    return json.loads(repo.gate("archive", "list", "--format", "json", *args).stdout)
