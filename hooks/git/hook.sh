#!/bin/sh
# Installed by verify-gate. Remove it with `verify-gate uninstall`.
# It uses only the shell's built-ins, since a graphical client may give it a bare PATH.
hook=@HOOK@
python=@PYTHON@
shared=@SHARED@

# Git sends the list of refs once, and the hook that was here before needs it too.
refs=
while IFS= read -r line || [ -n "$line" ]; do
    refs="$refs$line
"
done

# A hooks folder that serves many repositories gates only those that asked for it.
if [ "$shared" = no ] || git config --local --get verify-gate.installed >/dev/null || [ $? -ne 1 ]; then
    if [ ! -x "$python" ]; then
        echo "verify-gate: could not verify, since $python is gone." >&2
        echo "  next: Install verify-gate again, then run: verify-gate install" >&2
        exit 3
    fi
    # -E and -P keep anything in the checkout from standing in for the gate's code.
    printf %s "$refs" | "$python" -EP -m gate hook "$hook" -- "$@" || exit
fi

[ "$1" = verify-gate:doctor ] && exit 0
earlier="$(CDPATH='' cd -P -- "${0%/*}" && pwd -P).chained/$hook"
if [ -x "$earlier" ]; then
    printf %s "$refs" | "$earlier" "$@"
fi
