name: release

on:
  push:
    tags: ["v*"]
  # Builds everything, and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

jobs:
  binaries:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-22.04, target: x86_64-linux}
          - {runner: ubuntu-22.04-arm, target: aarch64-linux}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      ARCHIVE: lbsim-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      # One package at a time, so that the testbed's features, such as tokio's paused clock, stay out of production.
      - name: Build
        run: |
          mkdir -p "$ARCHIVE/completions"
          cargo build --locked --profile production -p lbsim-controller
          cargo build --locked --release -p lbsim
          cp target/production/lbsim-controller target/release/lbsim "$ARCHIVE"
          for shell in bash fish zsh; do
            "$ARCHIVE/lbsim" completions "$shell" > "$ARCHIVE/completions/lbsim.$shell"
          done
          cp LICENSE README.md "$ARCHIVE"
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$("$ARCHIVE/lbsim" --version)" = "lbsim ${GITHUB_REF_NAME#v}"
      - name: Run the library outside the checkout
        run: cd "$RUNNER_TEMP" && "$GITHUB_WORKSPACE/$ARCHIVE/lbsim" run
      - name: Pack
        run: |
          tar -czf "$ARCHIVE.tar.gz" "$ARCHIVE"
          sha256sum "$ARCHIVE.tar.gz" > "$ARCHIVE.tar.gz.sha256"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.ARCHIVE }}
          path: ${{ env.ARCHIVE }}.tar.gz*

  images:
    needs: binaries
    strategy:
      matrix:
        image: [lbsim-controller, lbsim]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ matrix.image }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          docker build -f controller/deploy/Dockerfile --target "$IMAGE" -t "$IMAGE" .
          docker run --rm "$IMAGE" --version
      - name: Push
        if: github.ref_type == 'tag'
        env:
          TOKEN: ${{ github.token }}
        run: |
          name="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/$IMAGE:${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker tag "$IMAGE" "$name"
          docker push "$name"

  release:
    if: github.ref_type == 'tag'
    needs: [binaries, images]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes lbsim-*.tar.gz*
