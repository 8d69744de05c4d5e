# Races the benchmark against a fixed commit each night, keeps the folders on a branch of their
# own, publishes their history on GitHub Pages, and fails on a confirmed slowdown of over 5%.
# Copy it to .github/workflows/, set the three variables, and let Pages deploy from Actions.
name: Nightly performance

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: write
  pages: write
  id-token: write

concurrency: nightly-performance

env:
  # Where pip finds csperf: a wheel, a checkout, or a git+ URL.
  CSPERF_SOURCE: ${{ vars.CSPERF_SOURCE }}
  # A tag or a commit that stays the same from night to night, such as the last release.
  BASE: ${{ vars.CSPERF_BASE }}
  BENCHMARK: examples/cpp/matrix_multiplication.cpp

jobs:
  history:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.publish.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # so that the base commit and the branch of the folders are there
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$CSPERF_SOURCE"
      - name: Open the earlier nights
        id: open
        run: |
          if git rev-parse --quiet --verify origin/csperf-nights; then
            git worktree add --detach "$RUNNER_TEMP/site" origin/csperf-nights
          else
            git worktree add --detach "$RUNNER_TEMP/site"
            git -C "$RUNNER_TEMP/site" switch --orphan csperf-first-night
          fi
      - name: Measure
        run: csperf compare "$BENCHMARK" --against "$BASE" --artifacts-dir "$RUNNER_TEMP/site/nights"
      # A failed night is kept too, and shows as a gap.
      - name: Keep the folder
        if: ${{ !cancelled() && steps.open.outcome == 'success' }}
        run: |
          cd "$RUNNER_TEMP/site"
          git add --force nights
          git -c user.name=csperf -c user.email=csperf@invalid commit --message "Add a night"
          git push origin HEAD:refs/heads/csperf-nights
      - name: Write the page, and judge the history
        if: ${{ !cancelled() && steps.open.outcome == 'success' }}
        run: |
          cd "$RUNNER_TEMP/site"
          csperf history nights --output index.html --fail-above 5% --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-pages-artifact@v3
        if: ${{ !cancelled() && steps.open.outcome == 'success' }}
        with:
          path: ${{ runner.temp }}/site
      - uses: actions/deploy-pages@v4
        id: publish
        if: ${{ !cancelled() && steps.open.outcome == 'success' }}
