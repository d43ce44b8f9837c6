# New releases of torch, PyG and Python, before users meet them.
name: Weekly
on:
  schedule: [{cron: "17 4 * * 1"}]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  newest:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - {python: "3.x", check: tests}
          - {python: "3.x", check: pyg, library: torch_geometric, source: pyg-team/pytorch_geometric}
          # The last Python for which PyPI has DGL 2.
          - {python: "3.12", check: tests}
          - {python: "3.12", check: dgl-common, library: dgl, source: dmlc/dgl, prefix: v}
          - {python: "3.12", check: dgl-pytorch, library: dgl, source: dmlc/dgl, prefix: v}
          - {python: "3.12", check: dgl-gpu, library: dgl, source: dmlc/dgl, prefix: v}
    env:
      CHECK: ${{ matrix.check }}
      LIBRARY: ${{ matrix.library }}
      PREFIX: ${{ matrix.prefix }}
      SOURCE: ${{ matrix.source }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python }}", check-latest: true}
      - run: pip install --upgrade -e ".[test]" nox && pip list
      - if: matrix.check == 'tests'
        run: pytest
      - if: matrix.check != 'tests'
        name: Fetch upstream's tests, of the newest tag that is not past the installed release
        run: |
          installed=$PREFIX$(pip show "$LIBRARY" | sed -n 's/^Version: //p')
          git clone --quiet --filter=blob:none "https://github.com/$SOURCE" "$RUNNER_TEMP/upstream"
          cd "$RUNNER_TEMP/upstream"
          tag=$({ git tag --list "${PREFIX}[0-9]*"; echo "$installed"; } | sort -V | grep -Fx -B1 "$installed" | tail -n 2 | head -n 1)
          git checkout --quiet "$tag"
      - if: matrix.check != 'tests'
        run: GNNGUARD_PYTHON=python nox -s upstream -- "$CHECK" "$RUNNER_TEMP/upstream"
