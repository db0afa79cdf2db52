# Gates every pull request. Make the job `gate` a required check.
#
# Replace OWNER, REF and the step marked "Yours".
name: verify-gate

on:
  # Never pull_request_target: the gate runs the pull request's code.
  pull_request:
    # A label named waive:<id> is a waiver, and an edit can change the target branch.
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  # A merge queue waits for every required check.
  merge_group:

permissions:
  contents: read
  # The issues that a pull request closes, and who applied its labels.
  issues: read
  pull-requests: read

concurrency:
  group: verify-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      # Yours.
      - name: Install the project
        run: python -m pip install --editable . pytest

      - id: gate
        uses: OWNER/verify-gate/actions/gate@REF
        with:
          head: HEAD
          token: ${{ github.token }}
