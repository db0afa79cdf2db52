#!/bin/sh
# Starts verify-gate before a push. `verify-gate install` wrote this file, and `verify-gate uninstall` removes it.
# husky sources it and lefthook runs it. It names no path of one machine, so commit it.

verify_gate_refs=$(cat)
verify_gate_python=$(git config --local --get verify-gate.python) || true

if [ -f "$verify_gate_python" ] && [ -x "$verify_gate_python" ]; then
    # -E and -P keep anything in the checkout from standing in for the gate's code.
    printf '%s\n' "$verify_gate_refs" | "$verify_gate_python" -EP -m gate hook pre-push -- "$@" || exit
elif command -v verify-gate >/dev/null; then
    printf '%s\n' "$verify_gate_refs" | verify-gate hook pre-push -- "$@" || exit
else
    echo "verify-gate: could not verify, since this project gates its pushes and verify-gate is not installed." >&2
    echo "  next: Install verify-gate, then run this in the clone: verify-gate install" >&2
    exit 3
fi

# Git sends the list of refs once, and the rest of the hook may need it too.
if [ -n "$verify_gate_refs" ]; then
    exec <<END
$verify_gate_refs
END
fi
