name: verify-gate review
description: Review a pull request, with findings that are checked before they are posted.

inputs:
  llm-model:
    description: The model, as litellm names it. Default is that of `verify-gate review`.
    default: ""
  llm-api-key:
    description: Its key. With neither this nor a base URL, the review runs without a model.
    default: ""
  llm-base-url:
    description: Where the model is served.
    default: ""
  github-token:
    description: The token that posts the review. A bot account's, or the workflow's own.
    default: ${{ github.token }}
  acp-command:
    description: An agent that speaks the Agent Client Protocol, to review in the model's place.
    default: ""
  sarif:
    description: SARIF reports on the head, one path a line.
    default: ""
  gate:
    description: The gate action's `evidence` output, if it judged this head earlier in the job.
    default: ""
  max-budget:
    description: In dollars. Default is the policy's, or else 10.
    default: ""
  timeout-minutes:
    description: Default is the policy's, or else 30.
    default: ""
  max-iterations:
    description: Calls to the model. Default is the policy's, or else 500.
    default: ""
  python:
    description: A Python 3.11 or later for the review itself. Default is one from setup-python.
    default: ""

outputs:
  verdict:
    description: approve, request_changes or comment. Empty when there was no review.
    value: ${{ steps.review.outputs.verdict }}
  report:
    description: The path of the review as JSON.
    value: ${{ steps.review.outputs.report }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      name: Install the gate
      shell: bash
      env:
        GATE_PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        GATE_EXTRAS: ${{ (inputs.llm-api-key != '' || inputs.llm-base-url != '') && 'llm,review' || 'review' }}
      run: bash "$GITHUB_ACTION_PATH/../gate/install.sh"

    - name: Prepare the machine
      if: inputs.llm-api-key != '' || inputs.llm-base-url != '' || inputs.acp-command != ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../qa/prepare.sh" sandbox-only

    - id: review
      name: Review
      shell: bash
      env:
        VERIFY_GATE_PYTHON: ${{ steps.install.outputs.python }}
        VERIFY_GATE_FORGE_TOKEN: ${{ inputs.github-token }}
        VERIFY_GATE_GITHUB_TOKEN: ${{ inputs.github-token }}
        LLM_API_KEY: ${{ inputs.llm-api-key }}
        LLM_BASE_URL: ${{ inputs.llm-base-url }}
        VERIFY_GATE_INPUT_MODEL: ${{ inputs.llm-model }}
        VERIFY_GATE_INPUT_ACP: ${{ inputs.acp-command }}
        VERIFY_GATE_INPUT_SARIF: ${{ inputs.sarif }}
        VERIFY_GATE_INPUT_GATE: ${{ inputs.gate }}
        VERIFY_GATE_INPUT_MAX_BUDGET: ${{ inputs.max-budget }}
        VERIFY_GATE_INPUT_TIMEOUT_MINUTES: ${{ inputs.timeout-minutes }}
        VERIFY_GATE_INPUT_MAX_ITERATIONS: ${{ inputs.max-iterations }}
      run: exec "$VERIFY_GATE_PYTHON" -I "$GITHUB_ACTION_PATH/run_review.py"
