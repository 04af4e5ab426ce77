# Runs your tests that use the `regfuzz` fixture, and your .rf reproducers, on every pull request.
# Copy it to .github/workflows/, and change the lines marked CHANGE.
name: regfuzz

on: pull_request

permissions:
  contents: read

env:
  REGFUZZ: ./third_party/regfuzz # CHANGE: where pip finds regfuzz, such as a submodule or git+URL@COMMIT

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$REGFUZZ"
      # CHANGE: build your allocator, emitter or compiler here.
      # With a fixed seed, a change fails only for what it brings. The nightly run tries new cases.
      - run: pytest -n auto tests --hypothesis-profile=regfuzz-ci --regfuzz-seed=1 # CHANGE: your tests' folder
      - name: Keep the reproducers
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: reproducers
          path: reports/runs
          if-no-files-found: ignore
