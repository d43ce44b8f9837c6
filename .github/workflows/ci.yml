name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: .ci/run --quick

  triton:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: pip install nox -e ".[test]" && nox -s triton

  list-stacks:
    runs-on: ubuntu-latest
    outputs:
      stacks: ${{ steps.list.outputs.stacks }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: pip install PyYAML
      - id: list
        run: echo "stacks=$(python tools/stacks.py)" >> "$GITHUB_OUTPUT"

  stack:
    needs: list-stacks
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.list-stacks.outputs.stacks) }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/gnnguard-stacks/wheels
          key: wheels-${{ matrix.stack }}-${{ hashFiles('compat_matrix.yaml', 'tools/stacks.py') }}
          restore-keys: wheels-${{ matrix.stack }}-
      - run: pip install nox PyYAML
      - run: nox -s "$STACK"
        env:
          STACK: ${{ matrix.stack }}
