"""GitLab CI, from its predefined variables."""

import os

from gate.forges.ci.service import CiEvent, Home


def read_event() -> CiEvent:
    env = os.environ.get
    is_by_hand = env("GITLAB_CI") and env("CI_PIPELINE_SOURCE") == "web"
    return CiEvent(
        default_branch=env("CI_DEFAULT_BRANCH", ""),
        description=f"{env('CI_MERGE_REQUEST_TITLE', '')}\n\n{env('CI_MERGE_REQUEST_DESCRIPTION', '')}".strip(),
        target_branch=env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", ""),
        target_commit=env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", ""),
        pushed_branch=env("CI_COMMIT_BRANCH", ""),
        before_push=env("CI_COMMIT_BEFORE_SHA", ""),
        started_by=env("GITLAB_USER_LOGIN", "") if is_by_hand else "",
    )


def home() -> Home | None:
    """The gate has no client for GitLab's API."""
    return None
