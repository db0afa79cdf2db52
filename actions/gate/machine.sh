# shellcheck shell=bash
# What install.sh needs in a `container:` job or on a self-hosted runner. It sources this file.

# A container's user is not the runner's, which owns the checkout. actions/checkout trusts it only for its own step.
trust_checkout() {
  local complaint
  if ! complaint=$(git rev-parse --git-dir 2>&1) && [[ $complaint == *safe.directory* ]]; then
    git config --global --add safe.directory "$(pwd -P)"
  fi
}

# The folder with GATE_PYTHON's libpython, unless it finds that by itself. setup-python's builds look only in
# /opt/hostedtoolcache, and the tool cache is elsewhere in a container and on most self-hosted runners.
library_folder() {
  local folder=${GATE_PYTHON%/bin/*}/lib
  if [[ $GATE_PYTHON == /* && $folder != /opt/hostedtoolcache/* && $folder != /usr/lib ]] &&
    compgen -G "$folder/libpython3.*.so*" >/dev/null; then
    echo "$folder"
  fi
}

base_python() {
  local folder
  folder=$(library_folder)
  if [[ -z $folder ]]; then
    "$GATE_PYTHON" -I "$@"
  else
    LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$GATE_PYTHON" -I "$@"
  fi
}

# Setting LD_LIBRARY_PATH for the step would give our libpython to the project's Python too. So the environment's
# bin/python becomes a script that sets it, and Python puts the earlier value back once it has started.
create_venv() {
  local venv=$1 folder packages
  base_python -m venv "$venv" || return
  folder=$(library_folder)
  [[ -n $folder ]] || return 0
  rm "$venv/bin/python"
  cat >"$venv/bin/python" <<SCRIPT
#!$BASH
export VERIFY_GATE_LIBRARY_PATH=\${LD_LIBRARY_PATH-}
export LD_LIBRARY_PATH=$(printf %q "$folder")\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}
exec -a $(printf '%q %q' "$venv/bin/python" "$GATE_PYTHON") "\$@"
SCRIPT
  chmod +x "$venv/bin/python"
  packages=$("$venv/bin/python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))') || return
  echo "import verify_gate_library_path" >"$packages/verify_gate_library_path.pth"
  cat >"$packages/verify_gate_library_path.py" <<'MODULE'
import os

earlier = os.environ.pop("VERIFY_GATE_LIBRARY_PATH", None)
if earlier:
    os.environ["LD_LIBRARY_PATH"] = earlier
elif earlier is not None:
    os.environ.pop("LD_LIBRARY_PATH", None)
MODULE
}
