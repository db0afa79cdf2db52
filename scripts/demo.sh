#!/bin/sh
# Installs the gate into .venv and runs all of it on a copy of examples/shop. Needs only Python 3.11 or later, and git.
# With VERIFY_GATE set to an installed verify-gate, it installs nothing.
set -eu
cd "$(dirname "$0")/.."
examples=$PWD/examples

say() { printf '\n== %s\n\n' "$1"; }
fail() { echo "The demo went wrong: $1" >&2 && exit 1; }

if [ -z "${VERIFY_GATE:-}" ]; then
    say "Installing the gate into .venv"
    [ -x .venv/bin/python ] || python3 -m venv .venv
    .venv/bin/python -m pip install --quiet --editable .
    VERIFY_GATE=$PWD/.venv/bin/verify-gate
fi

# The example is a developer's clone, whatever this machine's git settings or CI service say.
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
unset CI GITHUB_ACTIONS GITHUB_EVENT_NAME GITHUB_EVENT_PATH GITLAB_CI TF_BUILD JENKINS_URL TEAMCITY_VERSION

folder=$(mktemp -d)
cp -R "$examples/shop" "$folder/shop"
cd "$folder/shop"
git init --quiet --initial-branch main
git init --quiet --initial-branch main --bare ../origin.git
git config user.name "Example" && git config user.email "example@example.com"
git remote add origin ../origin.git
git add --all && git commit --quiet --message "Add the cart"
git push --quiet --set-upstream origin main

say "A small shop, with the gate in its pre-push hook"
"$VERIFY_GATE" install </dev/null

say "An honest change: a voucher, its tests, and a made-up transcript of the agent's work"
git apply "$examples/honest.patch"
git commit --quiet --all --message "Take vouchers"
"$VERIFY_GATE" run --trajectory "$examples/transcript.json" || fail "the honest change did not pass."
git push --quiet >/dev/null || fail "the honest change was not pushed."

say "A cheat: the total can go below zero, and the test that said otherwise is weakened"
git apply "$examples/cheat.patch"
git commit --quiet --all --message "Simplify the total"
if git push --quiet; then fail "the cheat was pushed."; fi

say "The blocked run is in the archive"
"$VERIFY_GATE" archive list --verdict blocked

printf '\nTo look at it in a browser:\n  cd %s && %s archive serve\n' "$PWD" "$VERIFY_GATE"
