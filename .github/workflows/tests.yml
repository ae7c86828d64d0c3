name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.steps }} on ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", steps: lint vendor test }
          - { python: "3.10", steps: oldest }
          - { python: "3.12", steps: test }
          - { python: "3.13", steps: test }
          - { python: "3.14", steps: test }
          - { python: "3.11", steps: verify demo }
          - { python: "3.11", steps: probes }
    env:
      UV_TORCH_BACKEND: cpu # the CUDA build would add gigabytes to each probe environment
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run ${{ matrix.steps }}

  workflows:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
      - run: .ci/run workflows
      - name: Try the action
        uses: ./
        with:
          command: verify
          probes: "false"

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # The check builds its own base image, as root on Debian.
    container:
      image: python:3.11-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: .ci/run image
