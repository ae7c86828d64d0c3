name: Gate the latest releases

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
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
          target: ${{ matrix.target }}
      - if: ${{ failure() }}
        uses: actions/upload-artifact@v7
        with:
          name: probe-logs-${{ matrix.target }}
          path: ~/.cache/patchkit/probes/logs
          include-hidden-files: true
          if-no-files-found: ignore
