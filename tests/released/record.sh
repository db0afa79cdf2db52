#!/bin/sh
# Makes the files in snapshots/ and stored/ from the released commit. They stand for what users already have, so
# run this only to pin something more, and never to make a failing test pass.
#
# Usage, from the top of the repository: tests/released/record.sh VENV [PYTEST_ARGUMENT...]
# VENV is a virtualenv with the released commit installed:
#
#     git worktree add ../released ba06469
#     python -m venv ../released/.venv && ../released/.venv/bin/pip install '../released[all]'
#
# The tests need what the slow tests need: see docs/development.md.
set -eu
[ $# -ge 1 ] || { echo "usage: $0 VENV [PYTEST_ARGUMENT...]" >&2; exit 2; }
here=tests/released
released=$(cd "$1/bin" && pwd)
shift

"$released/python" -I $here/record_options.py >$here/snapshots/options.json
"$released/python" -I $here/python_api.py >$here/snapshots/python_api.json
# With this variable the tests start the released program, and write each snapshot instead of comparing it.
export VERIFY_GATE_RECORD="$released" VERIFY_GATE_TEST_SLOW=1 VERIFY_GATE_NO_SKIPS=1
python -m pytest $here/record_stored.py $here/test_commands.py $here/test_reports.py $here/test_spellings.py \
    $here/test_stored.py "$@"
