name: search

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6

      # Here searchbench is a copy in the repository. Build your server in this step too.
      - name: Build
        run: cargo install --locked --path tools/searchbench/runner

      # The runner's image has PostgreSQL's programs, from which searchbench starts its own database.
      - name: Measure and compare
        timeout-minutes: 20
        run: searchbench run bench/gate.toml --target bench/target.toml --baseline bench/baseline.json

      - name: Write the reports
        if: ${{ !cancelled() && hashFiles('artifacts/runs/*/results.json') != '' }}
        run: |
          searchbench report artifacts/runs/* --format markdown >>"$GITHUB_STEP_SUMMARY"
          searchbench report artifacts/runs/* --format junit >artifacts/junit.xml

      - name: Keep the results
        if: ${{ always() }}
        uses: actions/upload-artifact@v7
        with:
          name: searchbench
          path: |
            artifacts/runs
            artifacts/junit.xml
