name: verify-gate
description: Check a change's tests, forbidden paths and secrets. Fails unless the change is verified.

inputs:
  base:
    description: The commit that the change is measured against, and whose policy applies. Default is the event's base.
    default: ""
  head:
    description: The commit to verify. Default is the working tree, untracked files included.
    default: ""
  profile:
    description: agent or person. Default is the policy's, or else agent.
    default: ""
  trajectory:
    description: The agent's transcript, for the critic.
    default: ""
  config:
    description: A policy file to use in place of the repository's.
    default: ""
  only:
    description: Run only these checks, separated by commas.
    default: ""
  skip:
    description: Leave out these checks, separated by commas.
    default: ""
  agent:
    description: The agent that made the change, for the archive.
    default: ""
  model:
    description: Its model, for the archive.
    default: ""
  task:
    description: What it was asked, for the archive.
    default: ""
  token:
    description: A read-only token, to read the issues that a pull request closes and see who applied its waiver labels, also in a merge queue.
    default: ""
  waive:
    description: Ids of findings to waive. They count only when a person dispatched the workflow.
    default: ""
  reason:
    description: Why those findings are waived.
    default: ""
  working-directory:
    description: The checkout.
    default: "."
  python:
    description: A Python 3.11 or later for the gate itself, not for the tests. Default is one from setup-python.
    default: ""
  upload:
    description: Set to false to keep the evidence on the runner.
    default: "true"

outputs:
  verdict:
    description: passed, blocked or error.
    value: ${{ steps.gate.outputs.verdict || 'error' }}
  run-id:
    description: The run's id.
    value: ${{ steps.gate.outputs.run-id }}
  tree:
    description: The git tree that the verdict holds for.
    value: ${{ steps.gate.outputs.tree }}
  base:
    description: The base commit.
    value: ${{ steps.gate.outputs.base }}
  empty:
    description: true when nothing changed.
    value: ${{ steps.gate.outputs.empty }}
  report:
    description: The path of the Markdown report, which fits a pull request's body.
    value: ${{ steps.gate.outputs.report }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.gate.outputs.sarif }}
  evidence:
    description: The folder that holds the evidence, outside the checkout.
    value: ${{ steps.gate.outputs.evidence }}
  artifact-name:
    description: The name under which the evidence is uploaded.
    value: ${{ steps.gate.outputs.artifact-name }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        # The project's tests must still find the project's Python.
        update-environment: false

    - id: install
      name: Install the gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GATE_PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/install.sh"

    - name: Prepare a sandbox for the behaviour check
      if: "!contains(inputs.skip, 'behaviour')"
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../qa/prepare.sh" sandbox-only

    - id: gate
      name: Run the gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # The gate keeps every VERIFY_GATE_ variable from the tests.
      env:
        VERIFY_GATE_PYTHON: ${{ steps.install.outputs.python }}
        VERIFY_GATE_INPUT_BASE: ${{ inputs.base }}
        VERIFY_GATE_INPUT_HEAD: ${{ inputs.head }}
        VERIFY_GATE_INPUT_PROFILE: ${{ inputs.profile }}
        VERIFY_GATE_INPUT_TRAJECTORY: ${{ inputs.trajectory }}
        VERIFY_GATE_INPUT_CONFIG: ${{ inputs.config }}
        VERIFY_GATE_INPUT_ONLY: ${{ inputs.only }}
        VERIFY_GATE_INPUT_SKIP: ${{ inputs.skip }}
        VERIFY_GATE_INPUT_AGENT: ${{ inputs.agent }}
        VERIFY_GATE_INPUT_MODEL: ${{ inputs.model }}
        VERIFY_GATE_INPUT_TASK: ${{ inputs.task }}
        VERIFY_GATE_GITHUB_TOKEN: ${{ inputs.token }}
        VERIFY_GATE_WAIVE: ${{ inputs.waive }}
        VERIFY_GATE_REASON: ${{ inputs.reason }}
      run: exec "$VERIFY_GATE_PYTHON" -I "$GITHUB_ACTION_PATH/run_gate.py"

    - name: Upload the evidence
      if: always() && steps.gate.outputs.evidence != '' && inputs.upload != 'false'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.gate.outputs.artifact-name }}
        path: ${{ steps.gate.outputs.evidence }}
        if-no-files-found: error
