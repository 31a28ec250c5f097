# Copy to .github/workflows/. Keeps one comment on each pull request with the review of its plan, and fails the check
# if the plan destroys something or prints a secret.
name: Review the plan
on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    runs-on: [self-hosted, linux] # With tfkeep, an engine, gh, and access to the state.
    env:
      GH_TOKEN: ${{ github.token }}
      PULL_REQUEST: ${{ github.event.pull_request.number }}
    steps:
      - uses: actions/checkout@v4
      - run: tfkeep init -input=false

      # It plans in memory, so the engine's own text, with whatever that leaks, never reaches the log.
      - name: Review
        run: tfkeep review --format markdown --fail-on destroy,leak > review.md

      # All workflows comment as one user, so this job knows its own comment by the first line.
      - name: Comment
        if: ${{ !cancelled() }}
        env:
          FIRST_LINE: "<!-- tfkeep review: ${{ github.workflow }}, ${{ github.job }} -->"
        run: |
          test -s review.md || exit 0
          { echo "$FIRST_LINE"; cat review.md; } > comment.md
          issues=repos/$GITHUB_REPOSITORY/issues
          ours=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq \
            '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.FIRST_LINE))) | .id')
          if [ -n "$ours" ]; then
            gh api --silent --method PATCH "$issues/comments/${ours%%$'\n'*}" --field body=@comment.md
          else
            gh api --silent "$issues/$PULL_REQUEST/comments" --field body=@comment.md
          fi
