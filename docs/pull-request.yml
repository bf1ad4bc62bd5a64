name: Review upgrades

on:
  pull_request:
    paths: ["**/.terraform.lock.hcl", "**/*.tf"]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: tfstats-review-${{ github.event.pull_request.number }}

jobs:
  review:
    if: contains(fromJSON('["renovate[bot]", "dependabot[bot]"]'), github.event.pull_request.user.login)
    runs-on: ubuntu-latest
    steps:
      # This is the pull request merged into its base, so its first parent is the base.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      # CHANGE the version to the one that applies.
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_version: 1.11.4
          terraform_wrapper: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"

      # CHANGE THIS to the address of your copy of tfstats.
      - run: pip install --quiet "tfstats @ git+https://github.com/$GITHUB_REPOSITORY_OWNER/tfstats"

      # CHANGE the folders to your workspaces, and add your cloud's credentials. Dependabot's runs
      # get no Actions secrets, so give it Dependabot secrets of the same names.
      - name: Plan the base and the pull request
        run: |
          shopt -s nullglob
          plan_all() {
            for workspace in prod/*/ staging/*/; do
              mkdir -p "$1/$workspace"
              # A plan that fails is reviewed too.
              (
                cd "$workspace" && terraform init -input=false && terraform version &&
                  echo '$ terraform plan' && terraform plan -input=false -lock=false
              ) > "$1/$workspace/plan.log" 2>&1 || true
            done
          }
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
          (cd "$RUNNER_TEMP/base" && plan_all "$RUNNER_TEMP/base-plans")
          plan_all "$RUNNER_TEMP/plans"

      - name: Review
        run: >
          tfstats review "$RUNNER_TEMP/plans" --base "$RUNNER_TEMP/base-plans"
          --markdown --fail-on check > "$RUNNER_TEMP/review.md"

      # Whatever went wrong, this replaces the last comment, which may say "Merge".
      - name: Comment
        if: always()
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cd "$RUNNER_TEMP"
          [ -s review.md ] || echo '**Check: the review did not finish.** See the job.' > review.md
          { echo '<!-- tfstats -->'; cat review.md; } > comment.md
          issues="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.type == "Bot" and (.body | startswith("<!-- tfstats -->"))) | .id'
          id=$(gh api "$issues/$NUMBER/comments" --paginate --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@comment.md
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@comment.md
          fi
