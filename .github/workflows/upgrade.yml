name: Propose upgrades

on:
  schedule:
    - cron: "43 5 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: upgrade

jobs:
  upgrade:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [vllm, sglang]
    env:
      UV_TORCH_BACKEND: cpu # the CUDA build would add gigabytes to the probe environment
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./
        with:
          command: upgrade
          target: ${{ matrix.target }}
          pull-request: true
          arguments: --keep-pin # the shipped patches go on serving older releases
