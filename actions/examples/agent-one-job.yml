# For an agent that you trust. It shares a machine with the gate and the write token, so this catches its
# mistakes but cannot stop it from getting round the gate. agent.yml keeps them apart.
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

jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 90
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

      # Yours: any agent that edits the checkout. It may commit, or not.
      - name: Run the agent
        env:
          TASK: ${{ inputs.task }}
          LLM_API_KEY: ${{ secrets.LLM_API_KEY }}
        run: ./run-agent.sh "$TASK"

      - name: Commit what the agent left
        env:
          TASK: ${{ inputs.task }}
        run: |
          # Hooks would run again inside create-pull-request, after the gate.
          git config core.hooksPath /dev/null
          # create-pull-request aims at the current branch, and the agent may have switched.
          git checkout --quiet -B "$GITHUB_REF_NAME"
          git add --all
          git diff --cached --quiet ||
            git -c user.name=agent -c user.email=agent@example.invalid commit --quiet --message "$TASK"

      - id: gate
        uses: OWNER/verify-gate/actions/gate@REF
        with:
          base: ${{ github.sha }}
          head: HEAD
          profile: agent
          waive: ${{ inputs.waive }}
          reason: ${{ inputs.reason }}

      - name: Drop what the tests left behind
        env:
          TREE: ${{ steps.gate.outputs.tree }}
        run: |
          git reset --quiet --hard
          git clean --quiet -ffd
          git add --all
          if [ "$(git write-tree)" != "$TREE" ]; then
            echo "::error::This is not the tree that the gate passed. Run the workflow again."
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
          body-path: ${{ steps.gate.outputs.report }}
