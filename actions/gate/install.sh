#!/usr/bin/env bash
# Installs the gate from the action's own copy into a private environment, and leaves PATH alone.
# The other actions use it too, and name their extras in GATE_EXTRAS.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=machine.sh
source "${BASH_SOURCE[0]%/*}/machine.sh"

give_up() {
  echo "::error title=verify-gate could not verify::$1"
  echo "**verify-gate could not verify this change.** $1" >>"$GITHUB_STEP_SUMMARY"
  exit 3
}

# Nothing in the checkout may stand in for venv, pip or the build backend. pip's subprocesses do not inherit -I.
unset PYTHONPATH PYTHONHOME
private=$(mktemp -d "$RUNNER_TEMP/verify-gate-venv.XXXXXX")

trust_checkout || give_up "Git does not trust the checkout's owner. Add the checkout to safe.directory."
base_python -c '' ||
  give_up "The gate's Python does not start here: the log says why. Set the python input to a Python 3.11 or later that does."
base_python -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
  give_up "The gate needs Python 3.11 or later. Set the action's python input to one."
create_venv "$private" ||
  give_up "Python could not create a virtual environment. Install its venv module, or set the python input."
cd "$private"
bin/python -I -m pip install --quiet --disable-pip-version-check "$(cd "$GITHUB_ACTION_PATH/../.." && pwd)${GATE_EXTRAS:+[$GATE_EXTRAS]}" ||
  give_up "The gate could not be installed. See pip's message in the log, then run the job again."

echo "python=$private/bin/python" >>"$GITHUB_OUTPUT"
