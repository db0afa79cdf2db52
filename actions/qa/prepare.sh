#!/usr/bin/env bash
# Gives a runner that GitHub hosts a sandbox, and for QA a browser. Any other machine is its owner's affair.
# A failure here is not fatal: the gate, the review and QA say what is missing.
set -uo pipefail

[[ ${RUNNER_ENVIRONMENT:-} == github-hosted && ${RUNNER_OS:-} == Linux ]] || exit 0
as_root=()
[[ $(id -u) == 0 ]] || as_root=(sudo --non-interactive)

if ! command -v bwrap >/dev/null; then
  "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -qq --yes bubblewrap >/dev/null
fi
# Ubuntu 24.04 keeps user namespaces from unprivileged programs, and bubblewrap is made of them.
if ! bwrap --unshare-all --ro-bind / / true 2>/dev/null; then
  "${as_root[@]}" sysctl --quiet --write kernel.apparmor_restrict_unprivileged_userns=0
fi
if [[ ${1:-} != sandbox-only ]] && ! command -v chromium >/dev/null && ! command -v google-chrome >/dev/null; then
  "$GATE_PYTHON" -I -m playwright install --with-deps chromium
fi
exit 0
