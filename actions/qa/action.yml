name: verify-gate qa
description: Run a pull request's software on its base and its head, and report what was seen in one comment.

inputs:
  llm-model:
    description: The model, as litellm names it. Default is that of `verify-gate qa`, if a key or a URL is given.
    default: ""
  llm-base-url:
    description: Where the model is served.
    default: ""
  llm-api-key:
    description: The model's key.
    default: ""
  llm-price:
    description: Dollars for a million tokens, for a model whose price litellm does not know.
    default: ""
  github-token:
    description: Reads the pull request and writes the comment.
    default: ${{ github.token }}
  max-budget:
    description: In dollars. Reaching a limit gives a partial report.
    default: "10.0"
  timeout-minutes:
    description: For the whole run.
    default: "30"
  max-iterations:
    description: Calls to the model.
    default: "500"
  extensions-repo:
    description: OWNER/NAME of a repository with shared skills. The default skill is built in.
    default: ""
  extensions-version:
    description: Its branch, tag or commit. Default is its default branch.
    default: ""
  lmnr-api-key:
    description: Sends a trace to Laminar. For another collector, set OTEL_EXPORTER_OTLP_ENDPOINT in the step's env.
    default: ""
  accept-scenarios:
    description: true lets the pull request's edits to the declared scenarios govern this run.
    default: "false"
  pass-env:
    description: Names of variables that the software may see, separated by commas or spaces.
    default: ""
  disposable:
    description: true runs the software even where no sandbox works. It can then read this job's secrets.
    default: "false"
  python:
    description: A Python 3.11 or later for the gate itself. Default is one from setup-python.
    default: ""
  upload:
    description: Set to false to keep the record on the runner.
    default: "true"

outputs:
  verdict:
    description: pass, pass_with_issues, fail, partial or skipped.
    value: ${{ steps.qa.outputs.verdict || 'partial' }}
  cost:
    description: In dollars.
    value: ${{ steps.qa.outputs.cost }}
  evidence:
    description: The folder with the record, the report and the screenshots.
    value: ${{ steps.qa.outputs.evidence }}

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
        GATE_EXTRAS: llm,qa
      run: bash "$GITHUB_ACTION_PATH/../gate/install.sh"

    - name: Prepare the machine
      shell: bash
      env:
        GATE_PYTHON: ${{ steps.install.outputs.python }}
      run: bash "$GITHUB_ACTION_PATH/prepare.sh"

    - name: Fetch the shared skills
      if: inputs.extensions-repo != ''
      uses: actions/checkout@v6
      with:
        repository: ${{ inputs.extensions-repo }}
        ref: ${{ inputs.extensions-version }}
        token: ${{ inputs.github-token }}
        path: .verify-gate-skills
        persist-credentials: false

    - id: qa
      name: Run QA
      shell: bash
      env:
        LLM_API_KEY: ${{ inputs.llm-api-key }}
        LMNR_PROJECT_API_KEY: ${{ inputs.lmnr-api-key }}
        VERIFY_GATE_FORGE_TOKEN: ${{ inputs.github-token }}
        VERIFY_GATE_PYTHON: ${{ steps.install.outputs.python }}
        VERIFY_GATE_INPUT_MODEL: ${{ inputs.llm-model }}
        VERIFY_GATE_INPUT_BASE_URL: ${{ inputs.llm-base-url }}
        VERIFY_GATE_INPUT_PRICE: ${{ inputs.llm-price }}
        VERIFY_GATE_INPUT_MAX_BUDGET: ${{ inputs.max-budget }}
        VERIFY_GATE_INPUT_TIMEOUT_MINUTES: ${{ inputs.timeout-minutes }}
        VERIFY_GATE_INPUT_MAX_ITERATIONS: ${{ inputs.max-iterations }}
        VERIFY_GATE_INPUT_SKILLS: ${{ inputs.extensions-repo && '.verify-gate-skills' }}
        VERIFY_GATE_INPUT_ACCEPT_SCENARIOS: ${{ inputs.accept-scenarios }}
        VERIFY_GATE_INPUT_PASS_ENV: ${{ inputs.pass-env }}
        VERIFY_GATE_INPUT_DISPOSABLE: ${{ inputs.disposable }}
      run: exec "$VERIFY_GATE_PYTHON" -I "$GITHUB_ACTION_PATH/run_qa.py"

    - name: Upload the record
      if: always() && steps.qa.outputs.evidence != '' && inputs.upload != 'false'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.qa.outputs.artifact-name }}
        path: ${{ steps.qa.outputs.evidence }}
