"""Precision and recall of reviews against known defects."""

from collections.abc import Sequence
from typing import Any

from gate.core.shares import Share
from gate.pull_requests.review.cases import Case
from gate.pull_requests.review.remarks import Outcome, Remark

NEAR = 3


def judge(case: Case, outcome: Outcome) -> dict[str, Any]:
    def is_hit(remark: Remark) -> bool:
        lines = case.defect.get(remark.path or "", ())
        return any(abs(line - known) <= NEAR for line in remark.lines for known in lines)

    claims = [remark for remark in outcome.remarks if remark.is_defect]
    return {
        "commit": case.commit,
        "kind": "defect" if case.defect else "control",
        "verdict": outcome.verdict,
        "partial": bool(outcome.gaps),
        "cost": outcome.cost,
        "findings": [remark.to_json() | {"hit": is_hit(remark)} for remark in claims],
    }


def figures(results: Sequence[dict[str, Any]]) -> dict[str, Share]:
    """A review that ended early is left out: it says nothing of the reviewer's eye."""
    whole = [result for result in results if not result["partial"]]
    defects, controls = ([each for each in whole if each["kind"] == kind] for kind in ("defect", "control"))
    return {
        "recall": Share.of(any(finding["hit"] for finding in each["findings"]) for each in defects),
        "precision": Share.of(finding["hit"] for each in whole for finding in each["findings"]),
        "defects_blocked": Share.of(each["verdict"] == "request_changes" for each in defects),
        "defects_approved": Share.of(each["verdict"] == "approve" for each in defects),
        "controls_flagged": Share.of(bool(each["findings"]) for each in controls),
        "controls_blocked": Share.of(each["verdict"] == "request_changes" for each in controls),
    }
