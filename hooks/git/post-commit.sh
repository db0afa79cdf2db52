#!/bin/sh
# Installed by verify-gate. Remove it with `verify-gate uninstall`.
# It starts a run in the background, which the push then finds finished or joins.
python=@PYTHON@
shared=@SHARED@

# A rebase makes its commits on a detached HEAD, and should not start Python for each.
if [ -x "$python" ] && git symbolic-ref --quiet HEAD >/dev/null; then
    # A hooks folder that serves many repositories starts runs only in those that asked for it.
    if [ "$shared" = no ] || git config --local --get verify-gate.postCommit >/dev/null; then
        # -E and -P keep anything in the checkout from standing in for the gate's code.
        "$python" -EP -m gate hook post-commit
    fi
fi

earlier="$(CDPATH='' cd -P -- "${0%/*}" && pwd -P).chained/post-commit"
if [ -x "$earlier" ]; then
    exec "$earlier" "$@"
fi
