# Builds a wheel for each platform, and runs the demo and the tests there. A tag such as v0.1.0 also
# makes a draft release with the wheels and the source.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          # On Linux this builds as another user, so it must not own the folder that the tests use.
          args: --release --locked --out dist --target-dir wheel-target
          manylinux: "2_28"
      - name: Run the demo from the wheel
        shell: bash
        run: |
          python -m pip install dist/*.whl
          cd "$RUNNER_TEMP"
          falter demo
      - name: Run the Rust tests
        shell: bash
        # The tests that need the shared data skip without it, unless CI is set.
        run: env -u CI cargo test --release --locked --workspace --exclude falter-python
      - name: Run the Python tests against the wheel
        shell: bash
        # These files cover workers, resuming and the gates. The others need PyTorch or a simulator,
        # which not every one of these platforms has wheels for.
        run: |
          python -m pip install psutil pytest
          cd python/tests
          env -u CI python -m pytest test_platforms.py test_gates.py test_hooks.py test_ray.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: [wheels, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
