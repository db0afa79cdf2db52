#!/bin/sh
# Installs the project into .venv and runs its tests. Needs only Python 3.11 or later, and git.
set -eu
cd "$(dirname "$0")/.."
[ -x .venv/bin/python ] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet --editable '.[test]'
# One worker more than there are cores, since tests also wait for servers and time limits.
exec .venv/bin/python -m pytest -n "$(($(getconf _NPROCESSORS_ONLN) + 1))" --dist worksteal "$@"
