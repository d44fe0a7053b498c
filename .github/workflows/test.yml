# The README's two commands, on each system's own kernel. The other checks are in .ci/run.
name: test

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  readme:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true

      # Each of the three images has one. Without it, go would only say that cgo is off.
      - name: Find the C compiler that the race detector needs
        run: '"$(go env CC)" --version'

      - name: Run the example
        timeout-minutes: 5
        run: go run ./examples/hello

      # GitHub sets CI=true, which asks for the slow tests and for every program that .ci/run installs.
      - name: Run the tests
        timeout-minutes: 30
        run: |
          unset CI
          go test -race ./...
