# Copy to .github/workflows/. Plans and reviews each stack that a pull request changes, and applies the same saved plans
# after the merge. Set the variables AWS_REGION, PLAN_ROLE and APPLY_ROLE, and create the environment `production`.
name: Stacks
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  changed:
    runs-on: [self-hosted, linux] # With tfkeep, an engine, gh and jq.
    outputs:
      stacks: ${{ steps.find.outputs.stacks }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      # A change below modules/ counts for every stack.
      - id: find
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
        run: |
          git ls-files -z '*zz_tfkeep_override.tf' | while IFS= read -r -d '' file; do
            stack=$(dirname "$file")
            if [ ! -e "$stack/terragrunt.hcl" ] && ! git diff --quiet "$BASE...HEAD" -- "$stack" modules; then
              jq --null-input --arg folder "$stack" '{$folder, plan: ("plan-" + ($folder | @uri))}'
            fi
          done | jq --slurp --raw-output '"stacks=" + tojson' >> "$GITHUB_OUTPUT"

  # On main, it fetches the pull request's plan and reviews that again, for whoever approves the apply.
  review:
    needs: changed
    if: needs.changed.outputs.stacks != '[]'
    runs-on: [self-hosted, linux]
    permissions:
      actions: read
      contents: read
      id-token: write
      pull-requests: read
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.changed.outputs.stacks) }}
    env:
      STACK: ${{ matrix.stack.folder }}
    steps:
      - uses: actions/checkout@v4
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          aws-region: ${{ vars.AWS_REGION }}
          role-to-assume: ${{ vars.PLAN_ROLE }}
      # The engine's own text of the plan may show secrets, so it is not printed.
      - id: plan
        if: github.event_name == 'pull_request'
        run: |
          tfkeep -chdir="$STACK" init -input=false
          tfkeep -chdir="$STACK" plan -input=false -lock=false -out=saved.plan > /dev/null
      - id: fetch
        if: github.event_name == 'push'
        env:
          GH_TOKEN: ${{ github.token }}
          ARTIFACT: ${{ matrix.stack.plan }}
        run: |
          head=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq '.[0].head.sha')
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --event pull_request --commit "${head:?no pull request}" \
            --status success --json databaseId --jq '.[0].databaseId')
          gh run download "${run:?no successful plan}" --name "$ARTIFACT" --dir "$STACK"
          tfkeep -chdir="$STACK" init -input=false
      - id: review
        run: tfkeep -chdir="$STACK" review saved.plan --format markdown --fail-on leak >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.stack.plan }}
          path: ${{ matrix.stack.folder }}/saved.plan

  apply:
    needs: [changed, review]
    if: github.event_name == 'push'
    runs-on: [self-hosted, linux]
    environment: production
    permissions:
      contents: read
      id-token: write
    strategy:
      max-parallel: 1
      matrix:
        stack: ${{ fromJSON(needs.changed.outputs.stacks) }}
    env:
      STACK: ${{ matrix.stack.folder }}
    steps:
      - uses: actions/checkout@v4
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          aws-region: ${{ vars.AWS_REGION }}
          role-to-assume: ${{ vars.APPLY_ROLE }}
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.stack.plan }}
          path: ${{ matrix.stack.folder }}
      - id: apply
        run: |
          tfkeep -chdir="$STACK" init -input=false
          tfkeep -chdir="$STACK" apply -input=false -lock-timeout=5m saved.plan
