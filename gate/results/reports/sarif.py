"""SARIF 2.1.0, for code scanning."""

import json
import os
from typing import Any
from urllib.parse import quote

from gate.core.findings import Finding
from gate.core.rules import RULES
from gate.core.run import EXIT_STATUS, Run
from gate.results.manual import explanation, section

# GitHub shows no more than this of one run, and refuses a file with five times as many.
_MOST_RESULTS = 5000


def render(run: Run) -> str:
    # Code scanning ignores SARIF's `suppressions`, so a waived finding would stay an open alert.
    standing = [finding for finding in run.findings if not finding.waiver]
    shown = standing[:_MOST_RESULTS]
    properties = {name: getattr(run, name) for name in ("id", "verdict", "tree", "base", "partial")}
    left_out = {"waived": len(run.findings) - len(standing), "omitted": len(standing) - len(shown)}
    properties |= {why: number for why, number in left_out.items() if number}
    rules = [_rule(rule) for rule in sorted({finding.rule for finding in shown})]
    is_complete = not any(finding.is_obstacle for finding in run.findings)
    log = {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [
            {
                "tool": {"driver": {"name": "verify-gate", "version": run.gate_version, "rules": rules}},
                "invocations": [{"executionSuccessful": is_complete, "exitCode": EXIT_STATUS[run.verdict]}],
                "results": [_result(finding) for finding in shown],
                "properties": properties,
            }
        ],
    }
    return json.dumps(log, indent=2) + "\n"


def _rule(rule: str) -> dict[str, Any]:
    if rule not in RULES:
        return {"id": rule, "shortDescription": {"text": rule}}
    help_texts = {"text": explanation(rule), "markdown": section(rule)}
    return {"id": rule, "shortDescription": {"text": RULES[rule].summary}, "help": help_texts}


def _result(finding: Finding) -> dict[str, Any]:
    # GitHub refuses a result with no location, so one about the whole change points at the repository.
    location: dict[str, Any] = {"artifactLocation": {"uri": quote(os.fsencode(finding.path or "."))}}
    if finding.line:
        location["region"] = {"startLine": finding.line}
    # In SARIF's plain text, brackets make a link.
    text = f"{finding.message}\n{finding.next_step}".strip().replace("](", "]\\(")
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"verifyGate/v1": finding.id},
    }
