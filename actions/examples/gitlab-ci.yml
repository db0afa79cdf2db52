# Gates every merge request. Copy it into .gitlab-ci.yml, and replace OWNER, REF and the line marked "Yours".

# Inputs, since in a new project nobody may set a pipeline's variables. They need GitLab 17.11, and must come first.
spec:
  inputs:
    waive:
      default: ""
      description: Ids of findings to waive
    reason:
      default: ""
      description: Why they are waived
---
verify-gate:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # Waivers count only in a pipeline that a person starts from the web page.
    - if: $CI_PIPELINE_SOURCE == "web"
  variables:
    GIT_DEPTH: "0"
    GATE_HOME: /tmp/verify-gate
    VERIFY_GATE_WAIVE:
      value: "$[[ inputs.waive ]]"
      expand: false
    VERIFY_GATE_REASON:
      value: "$[[ inputs.reason ]]"
      expand: false
  before_script:
    # The gate gets its own environment, off PATH. -I keeps the checkout from standing in for venv or pip.
    - python -I -m venv "$GATE_HOME"
    - '"$GATE_HOME/bin/python" -I -m pip install "git+https://github.com/OWNER/verify-gate@REF"'
    # Yours.
    - python -m pip install --editable . pytest
  script:
    # The policy comes from the target branch's tip, which the runner may not have fetched.
    - target="${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}"
    - git fetch --quiet origin "+refs/heads/$target:refs/remotes/origin/$target"
    # GitLab uploads only from the checkout. With --head, that folder is no part of the change.
    - '"$GATE_HOME/bin/python" -I -m gate run --head HEAD --artifacts verify-gate-evidence'
  artifacts:
    when: always
    paths:
      - verify-gate-evidence/
