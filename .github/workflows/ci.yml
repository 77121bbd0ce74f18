name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    # Debian, because Ubuntu packages Chromium only as a snap.
    container: node:26-bookworm
    steps:
      - uses: actions/checkout@v7
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
