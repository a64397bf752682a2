# Copy this to .github/workflows/crosswire.yml, and set SOURCE below.
name: crosswire

on:
  push:
  pull_request:
  schedule:
    - cron: "17 4 * * *"

permissions:
  contents: read

env:
  # What pip installs crosswire from: a folder of this repository, a wheel, or git+URL@COMMIT.
  # It is written here because a pull request from a fork gets no repository variables.
  SOURCE: ./third_party/crosswire
  LIBRARIES: libcli11-dev libfmt-dev libgmock-dev libpugixml-dev libtomlplusplus-dev libxxhash-dev nlohmann-json3-dev

jobs:
  no-gpu:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: |
          sudo apt-get update && xargs sudo apt-get install -y <<<"$LIBRARIES"
          # With torch, or timm would fetch the newest torchvision, and that its own torch.
          pip install torch==2.13.0 torchvision --index-url https://download.pytorch.org/whl/cpu
          pip install numpy gpytorch timm
          pip wheel --no-deps --wheel-dir out "$SOURCE"
          pip install out/*.whl
      - run: crosswire run --devices emulated --shard ${{ matrix.shard }}/2 --json out/shard-${{ matrix.shard }}.json
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: out

  merge:
    needs: no-gpu
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
      - name: Join the shards, and fail if one is missing
        run: |
          sudo apt-get update && xargs sudo apt-get install -y <<<"$LIBRARIES"
          python3 -m venv venv && venv/bin/pip install shard-1/*.whl
          venv/bin/crosswire merge shard-*/*.json --github --junit out/junit.xml --html out/report.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: out

  multi-gpu:
    # A fork's code must not run on your own machine.
    if: github.event_name != 'pull_request'
    # Add your runner's own label. It needs two GPUs, nvcc, python3 and micromamba.
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4
      - run: python3 -m venv "$RUNNER_TEMP/venv" && "$RUNNER_TEMP/venv/bin/pip" install "$SOURCE"
      - name: Run, and refuse skips
        run: |
          "$RUNNER_TEMP/venv/bin/crosswire" run --devices native --no-skips \
            --github --junit out/junit.xml --html out/report.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: multi-gpu
          path: out

  nightly:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-24.04
    env:
      INDEX: https://download.pytorch.org/whl/nightly/cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: |
          sudo apt-get update && xargs sudo apt-get install -y <<<"$LIBRARIES"
          pip install --pre torch torchvision --index-url "$INDEX"
          pip install numpy gpytorch timm "$SOURCE"
      - id: run
        run: crosswire run --github --json out/nightly.json --html out/nightly.html
      - name: Bisect the first failure over the nightlies
        if: ${{ failure() && steps.run.outcome == 'failure' }}
        run: |
          id=$(jq -er 'first(.results[] | select(.verdict == "fail") | .case)' out/nightly.json)
          crosswire bisect --index "$INDEX" --github --html out/bisect.html -- "$id"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly
          path: out
