# Fuzzes your code every night. Copy it to .github/workflows/, and change the lines marked CHANGE.
name: regfuzz nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each shard fuzzes, at most 5h
        default: 2h

permissions:
  contents: read

# One at a time, so that each night goes on from the one before.
concurrency:
  group: ${{ github.workflow }}

env:
  REGFUZZ: ./third_party/regfuzz # CHANGE: where pip finds regfuzz, such as a submodule or git+URL@COMMIT

jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$REGFUZZ"
      # CHANGE: build your allocator, emitter or compiler here.
      - name: Restore the corpus and the earlier findings
        uses: actions/cache/restore@v4
        with:
          path: campaign
          key: regfuzz-shard-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: regfuzz-shard-${{ matrix.shard }}-
      - name: Fuzz
        env:
          TIME: ${{ inputs.time || '2h' }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # Status 1 is a finding, which fails the report's job. Any other failure is this job's.
        run: |
          mkdir -p tests/known # reproducers of bugs that you know of: they are listed, and fail nothing
          target=(--allocator src/allocator.py:allocate) # CHANGE: or --pool, --allocator-command, --compiler, ...
          regfuzz run "${target[@]}" --known tests/known --time "$TIME" --shard "$SHARD" --out campaign || [ $? = 1 ]
      - name: Save the corpus and the findings
        if: always()
        uses: actions/cache/save@v4
        with:
          path: campaign
          key: regfuzz-shard-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: |
            campaign
            !campaign/corpus
          overwrite: true
          retention-days: 7

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      # Reporting runs none of your code, so nothing is built here.
      - uses: actions/checkout@v5
        with:
          submodules: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$REGFUZZ"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Merge the shards, and fail on a finding
        run: regfuzz report shards/* --out report
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('report/summary.md') != '' }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
          overwrite: true
