# Written by `manycell ci github`. The jobs are worked out from the matrix file on each run.
name: manycell
on:
  push:
  pull_request:
  workflow_dispatch:
permissions: {}
defaults:
  run:
    shell: bash
env:
  MANYCELL_MATRIX: "matrix.yaml"
  MANYCELL_INSTALL_1: "."
jobs:
  plan:
    runs-on: ["ubuntu-24.04"]
    permissions:
      contents: read
    outputs:
      jobs: ${{ steps.plan.outputs.jobs }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install "$MANYCELL_INSTALL_1"
      - id: plan
        run: |
          jobs=$(python -m manycell ci github --jobs -c "$MANYCELL_MATRIX")
          echo "jobs=$jobs" >> "$GITHUB_OUTPUT"

  cells:
    name: ${{ matrix.name }}
    needs: plan
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.jobs) }}
    env:
      JOB: ${{ matrix.name }}
      MANYCELL_MACHINE: ${{ join(matrix.runner, ' ') }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
          fetch-depth: 0
      - name: Get a Python for the 32-bit cells
        if: runner.os == 'Windows'
        uses: actions/setup-python@v7
        with:
          python-version: "3.12"
          architecture: x86
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install "$MANYCELL_INSTALL_1"
      - id: restored
        uses: actions/cache/restore@v5
        with:
          path: |
            ${{ runner.temp }}/manycell/downloads
            ${{ runner.temp }}/manycell/index/resolved
            ${{ runner.temp }}/manycell/uv
          key: tools-${{ matrix.name }}-
          restore-keys: tools-${{ matrix.name }}-
      # Exit code 3 says that no test passed in this job. Whether that is bad, the merge decides.
      - run: python -m manycell run -c "$MANYCELL_MATRIX" --ci-job "github/$JOB" --reports "$RUNNER_TEMP/reports" || [ $? -eq 3 ]
        env:
          MANYCELL_CACHE: ${{ runner.temp }}/manycell
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: cells-${{ matrix.name }}
          path: ${{ runner.temp }}/reports
          overwrite: true
      # A cache never changes under its key, so the key names the files: a job may have ended early.
      - id: fetched
        if: always()
        run: |
          cd "$RUNNER_TEMP/manycell" || exit 0
          files=$(find downloads index/resolved uv/wheels-*/{pypi,index} -type f 2> /dev/null || true)
          echo "key=tools-$JOB-$(echo "$files" | sort | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
      - if: always() && steps.fetched.outputs.key && steps.fetched.outputs.key != steps.restored.outputs.cache-matched-key
        uses: actions/cache/save@v5
        with:
          path: |
            ${{ runner.temp }}/manycell/downloads
            ${{ runner.temp }}/manycell/index/resolved
            ${{ runner.temp }}/manycell/uv
          key: ${{ steps.fetched.outputs.key }}

  report:
    needs: [plan, cells]
    if: always()
    runs-on: ["ubuntu-24.04"]
    permissions:
      contents: read
      pages: write
      id-token: write
    environment: ${{ github.ref == format('refs/heads/{0}', github.event.repository.default_branch) && github.event.repository.visibility == 'public' && github.event.repository.has_pages && 'github-pages' || '' }}
    env:
      PUBLISH: ${{ github.ref == format('refs/heads/{0}', github.event.repository.default_branch) && github.event.repository.visibility == 'public' && github.event.repository.has_pages }}
    concurrency: report-${{ github.ref }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          submodules: recursive
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install "$MANYCELL_INSTALL_1"
      - uses: actions/download-artifact@v8
        with:
          pattern: cells-*
          path: ${{ runner.temp }}/jobs
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/site/history
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-
      - run: |
          mkdir -p "$RUNNER_TEMP/jobs"
          python -m manycell merge -c "$MANYCELL_MATRIX" --find "$RUNNER_TEMP/jobs" --reports "$RUNNER_TEMP/site"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: ${{ runner.temp }}/site
          overwrite: true
      - if: always() && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/site/history
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always() && env.PUBLISH == 'true'
        uses: actions/upload-pages-artifact@v5
        with:
          name: pages-${{ github.run_attempt }}
          path: ${{ runner.temp }}/site
      - if: always() && env.PUBLISH == 'true'
        uses: actions/deploy-pages@v5
        with:
          artifact_name: pages-${{ github.run_attempt }}
