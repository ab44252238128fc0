name: explore

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    env:
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      # New seeds every night, the same ones in each shard.
      SEED: ${{ github.run_number }}00000
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - id: build
        run: cargo build --locked --release --bin lbsim
      - run: target/release/lbsim explore --runs 100000 --seed "$SEED" --shard "$SHARD" --out found --junit found/explore.xml --known-failures scenarios/known-failures.yaml
      - if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: target/release/lbsim sweep --seed "$SEED" --shard "$SHARD" --out found --junit found/sweep.xml --known-failures scenarios/known-failures.yaml
      - if: ${{ failure() }}
        uses: actions/upload-artifact@v4
        with:
          name: found-${{ matrix.shard }}
          path: found
