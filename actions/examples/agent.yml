# Recommended. The agent works in one job and a clean job gates its patch, so the agent cannot alter the gate.
# The pull request comes from a job of its own, because gating runs the agent's code, and code can read
# every secret of the job that runs it.
#
# Replace OWNER, REF and the two steps marked "Yours".
name: Agent

on:
  workflow_dispatch:
    inputs:
      task:
        description: What the agent should do
        required: true
      waive:
        description: Ids of findings to waive
      reason:
        description: Why they are waived

permissions:
  contents: read

env:
  # Every job checks out this commit, even if the branch moves meanwhile.
  BASE: ${{ github.sha }}

jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      # Yours: any agent that edits the checkout. It may commit, or not.
      - name: Run the agent
        env:
          TASK: ${{ inputs.task }}
          LLM_API_KEY: ${{ secrets.LLM_API_KEY }}
        run: ./run-agent.sh "$TASK"

      - name: Export everything since the base as one patch
        run: |
          git add --all
          git diff-index --cached --patch --binary "$BASE" -- >"$RUNNER_TEMP/change.patch"

      - uses: actions/upload-artifact@v7
        with:
          name: agent-patch
          path: ${{ runner.temp }}/change.patch
          if-no-files-found: error
          overwrite: true
          # Nothing has looked for secrets in it yet.
          retention-days: 1

  gate:
    needs: agent
    runs-on: ubuntu-latest
    timeout-minutes: 45
    outputs:
      tree: ${{ steps.gate.outputs.tree }}
      evidence: ${{ steps.gate.outputs.artifact-name }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      # Yours. It comes before the patch, so that none of the agent's code runs ahead of the gate.
      - name: Install the project
        run: python -m pip install --editable . pytest

      - uses: actions/download-artifact@v8
        with:
          name: agent-patch
          path: ${{ runner.temp }}/patch

      - name: Apply the patch
        run: |
          git apply --index --allow-empty --whitespace=nowarn "$RUNNER_TEMP/patch/change.patch"
          git diff --cached --quiet ||
            git -c user.name=agent -c user.email=agent@example.invalid commit --quiet --message "Agent's change"

      - id: gate
        uses: OWNER/verify-gate/actions/gate@REF
        with:
          base: ${{ env.BASE }}
          head: HEAD
          profile: agent
          task: ${{ inputs.task }}
          waive: ${{ inputs.waive }}
          reason: ${{ inputs.reason }}

  pull-request:
    needs: gate
    if: success()
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v8
        with:
          name: agent-patch
          path: ${{ runner.temp }}/patch

      - uses: actions/download-artifact@v8
        with:
          name: ${{ needs.gate.outputs.evidence }}
          path: ${{ runner.temp }}/evidence

      - name: Rebuild the gated tree
        env:
          TREE: ${{ needs.gate.outputs.tree }}
        run: |
          git apply --index --allow-empty --whitespace=nowarn "$RUNNER_TEMP/patch/change.patch"
          git add --all
          if [ "$(git rev-parse HEAD)" != "$BASE" ] || [ "$(git write-tree)" != "$TREE" ]; then
            echo "::error::This is not the tree that the gate passed. Run the whole workflow again."
            exit 1
          fi

      - id: title
        name: Cut the task down to a title, which is one line of at most 256 characters
        env:
          TASK: ${{ inputs.task }}
        run: |
          title=$(printf 'Agent: %s' "$TASK" | tr -s '[:space:]' ' ')
          echo "text=${title:0:120}" >>"$GITHUB_OUTPUT"

      # With `base` or `add-paths`, it would push some other tree.
      - uses: peter-evans/create-pull-request@v8
        if: success()
        with:
          # A personal or App token: a pull request made with GITHUB_TOKEN does not start its checks by itself.
          token: ${{ secrets.PULL_REQUEST_TOKEN }}
          branch: agent/${{ github.run_id }}
          title: ${{ steps.title.outputs.text }}
          commit-message: ${{ inputs.task }}
          body-path: ${{ runner.temp }}/evidence/report.md
