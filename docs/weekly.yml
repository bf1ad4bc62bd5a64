name: Terraform reliability

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:

permissions:
  actions: read
  id-token: write

concurrency: tfstats

jobs:
  report:
    runs-on: ubuntu-latest
    env:
      ARCHIVE: ${{ vars.ARCHIVE }}
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Install tfstats
        env:
          SOURCE: ${{ vars.TFSTATS_GIT_URL }}
        run: pip install "tfstats[github] @ git+$SOURCE"

      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.ARCHIVE_ROLE }}
          aws-region: ${{ vars.ARCHIVE_REGION }}

      - name: Restore the archive
        id: restore
        run: aws s3 sync --only-show-errors "$ARCHIVE" logs

      - name: Fetch new logs
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: >
          tfstats fetch github "$GITHUB_REPOSITORY" -o logs --since 90d
          --job 'plan*' --job 'apply*' --workspace-pattern '* ({workspace})'

      # One failed download costs neither the logs that were saved nor the report.
      - name: Keep the archive
        if: ${{ !cancelled() && steps.restore.outcome == 'success' }}
        run: aws s3 sync --only-show-errors logs "$ARCHIVE"

      - name: Report on last week
        if: ${{ !cancelled() && steps.restore.outcome == 'success' }}
        run: tfstats report logs --week last -o report --fail-on new-problem --fail-on stale

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('report/weekly.md') != '' }}
        run: cat report/weekly.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() && hashFiles('report/weekly.html') != '' }}
        with:
          name: terraform-reliability
          path: report/weekly.html
