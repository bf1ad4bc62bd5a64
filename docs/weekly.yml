name: Terraform reliability

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:

permissions:
  actions: read

concurrency: tfstats

jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"

      - name: Install tfstats
        env:
          # CHANGE THIS to the address of your copy of tfstats.
          PUBLIC_URL: https://github.com/${{ github.repository_owner }}/tfstats
          PRIVATE_URL: ${{ secrets.TFSTATS_GIT_URL }}
        # Quietly, since pip would print a token in the address.
        run: pip install --quiet "tfstats @ git+${PRIVATE_URL:-$PUBLIC_URL}"

      # Raw logs hold secrets. They stay on this runner: never cache or upload the folder.
      - name: Fetch the logs
        id: fetch
        # For a download that hangs: --max-minutes lets the one in hand finish.
        timeout-minutes: 100
        env:
          GITHUB_TOKEN: ${{ secrets.TFSTATS_FETCH_TOKEN || github.token }}
        # CHANGE terraform.yml to the workflow that runs Terraform.
        run: >
          tfstats fetch github "$GITHUB_REPOSITORY" --url "$GITHUB_API_URL" -o logs
          --since 85d --max-minutes 90 --workflow terraform.yml
          --workspace-pattern '* ({workspace})'

      - name: Report on last week
        if: ${{ !cancelled() && steps.fetch.outcome != 'skipped' }}
        env:
          FETCH_OUTCOME: ${{ steps.fetch.outcome }}
        run: |
          title="Terraform reliability"
          if [ "$FETCH_OUTCOME" != success ]; then
            title="INCOMPLETE, as not all logs were fetched: $title"
          fi
          tfstats report logs --week last -o report --title "$title" \
            --fail-on new-problem --fail-on stale

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('report/weekly.md') != '' }}
        run: cat report/weekly.md >> "$GITHUB_STEP_SUMMARY"

      - name: Attach the page
        if: ${{ !cancelled() && hashFiles('report/weekly.html') != '' }}
        uses: actions/upload-artifact@v7
        with:
          path: report/weekly.html
          archive: false
