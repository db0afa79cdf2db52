# Runs each pull request's software, and reports in one comment.
#
# Replace OWNER and REF. To ask for QA by requesting a review, set the variable VERIFY_GATE_BOT to the bot's login.
# With no LLM_API_KEY, it runs the scenarios that the repository declares.
name: verify-gate QA

on:
  # Never pull_request_target: QA runs the pull request's code.
  pull_request:
    types: [opened, ready_for_review, labeled, review_requested]
  # The job is skipped in a merge queue. Without this, the queue would wait for it wherever it is required.
  merge_group:

permissions:
  contents: read
  issues: read
  pull-requests: write

jobs:
  qa:
    # By this name `iterate` tells it from CI.
    name: verify-gate/qa
    if: >-
      (((github.event.action == 'opened' && !github.event.pull_request.draft) || github.event.action == 'ready_for_review')
      && !contains(fromJSON('["FIRST_TIME_CONTRIBUTOR", "FIRST_TIMER", "NONE"]'), github.event.pull_request.author_association))
      || github.event.label.name == 'qa-this'
      || github.event.label.name == 'qa-accept'
      || github.event.requested_reviewer.login == (vars.VERIFY_GATE_BOT || 'openhands-agent')
    # On the job, not the workflow: there, any other label would cancel a run and start none.
    concurrency:
      group: verify-gate-qa-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    runs-on: ubuntu-latest
    # Above the action's own limit, which leaves it time to report.
    timeout-minutes: 40
    steps:
      - name: Take the label off, so that it can be applied again
        if: github.event.action == 'labeled'
        # A fork's token cannot write.
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
          LABEL: issues/${{ github.event.pull_request.number }}/labels/${{ github.event.label.name }}
        run: gh api --silent --method DELETE "repos/$GITHUB_REPOSITORY/$LABEL"

      - id: qa
        uses: OWNER/verify-gate/actions/qa@REF
        with:
          llm-api-key: ${{ secrets.LLM_API_KEY }}
          github-token: ${{ github.token }}
          accept-scenarios: ${{ github.event.label.name == 'qa-accept' }}
