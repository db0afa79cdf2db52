"""GitHub, and GitHub Enterprise."""

from gate.forges.github.waivers import label_waivers
from gate.forges.github.workflow import workflow_task

__all__ = ["label_waivers", "workflow_task"]
