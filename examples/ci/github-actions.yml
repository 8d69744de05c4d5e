# Fails a pull request that makes the benchmark over 5% slower, or changes its answer.
# Copy it to .github/workflows/, and set the two variables.
# nightly.yml beside it follows the benchmark from night to night.
name: Performance

on: pull_request

permissions:
  contents: read

env:
  # Where pip finds csperf: a wheel, a checkout, or a git+ URL.
  CSPERF_SOURCE: ${{ vars.CSPERF_SOURCE }}
  BENCHMARK: examples/cpp/matrix_multiplication.cpp

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # so that the base commit is there
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$CSPERF_SOURCE"
      - name: Compare with the base branch
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: csperf compare "$BENCHMARK" --against "$BASE" --fail-above 5% --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: csperf-artifacts
          path: artifacts/
