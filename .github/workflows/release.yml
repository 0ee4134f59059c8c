# A tag such as v0.2.0 makes a draft release, with an archive and a wheel for each system.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  LANDFALL_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
  LANDFALL_REVISION: ${{ github.ref_name }}
  PYTHON: python

jobs:
  # Built once, so that every system deploys the same bytes.
  functions:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup update stable && rustup default stable
      - run: cargo test --locked
      - run: dist/build --only-functions
      - uses: actions/upload-artifact@v4
        with:
          name: functions
          path: dist/out/functions
          if-no-files-found: error

  command:
    needs: functions
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.runner }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: functions
          path: ${{ runner.temp }}/functions
      - run: rustup update stable && rustup default stable
      - run: dist/build --functions "$RUNNER_TEMP/functions"
      - name: Start a project with the wheel
        run: |
          python -m pip install dist/out/*.whl
          cd "$RUNNER_TEMP"
          landfall init shop --provider stripe --terraform
          test -s shop/terraform/build/build.json
      - uses: actions/upload-artifact@v4
        with:
          name: release-${{ matrix.runner }}
          path: dist/out/landfall-*
          if-no-files-found: error

  publish:
    needs: command
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: release-*
          merge-multiple: true
      - run: sha256sum landfall-* > SHA256SUMS
      - run: gh release create "$LANDFALL_REVISION" --draft --verify-tag --notes "See CHANGELOG.md." landfall-* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
