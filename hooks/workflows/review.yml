# Reviews every pull request. A draft is reviewed while it has the label review-this, or when the bot is asked.
#
# Replace OWNER and REF. Secrets: LLM_API_KEY for a model, and BOT_TOKEN to post from a bot's account.
# The variable VERIFY_GATE_BOT holds that account's login.
name: verify-gate review

on:
  # Never pull_request_target: that would hand the secrets to a run that a stranger can start.
  pull_request:
    types: [opened, reopened, ready_for_review, synchronize, edited, labeled, review_requested]
  # The job is skipped in a merge queue. Without this, the queue would wait for it wherever it is required.
  merge_group:

permissions:
  # Resolving a thread takes write. With read, fixed threads stay open.
  contents: write
  pull-requests: write
  issues: read
  # CI's results, and which workflow each is from.
  checks: read
  statuses: read
  actions: read

jobs:
  review:
    # By this name the review and `iterate` tell it from CI.
    name: verify-gate/review
    if: >-
      (github.event.action == 'labeled' && github.event.label.name == 'review-this') ||
      (github.event.action == 'review_requested' && vars.VERIFY_GATE_BOT != '' &&
       github.event.requested_reviewer.login == vars.VERIFY_GATE_BOT) ||
      (!github.event.merge_group && github.event.action != 'labeled' && github.event.action != 'review_requested' &&
       (github.event.action != 'edited' || github.event.changes.base) &&
       (!github.event.pull_request.draft || contains(github.event.pull_request.labels.*.name, 'review-this')))
    runs-on: ubuntu-latest
    timeout-minutes: 40
    # On the job, so that an event which it skips cancels nothing.
    concurrency:
      group: verify-gate-review-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    steps:
      # No checkout is needed. To reproduce bugs in code with dependencies, check out and install the base first.
      - uses: OWNER/verify-gate/actions/review@REF
        with:
          llm-api-key: ${{ secrets.LLM_API_KEY }}
          github-token: ${{ secrets.BOT_TOKEN || github.token }}
