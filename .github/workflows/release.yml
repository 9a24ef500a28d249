name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo install --locked cargo-audit
      - run: cargo audit

  build:
    needs: audit
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - name: Build for Linux
        if: runner.os == 'Linux'
        run: |
          cargo test --locked
          cp "$(examples/build-static.sh)" cuer
      - name: Build for macOS
        if: runner.os == 'macOS'
        run: |
          cargo build --release --locked
          cp target/release/cuer cuer
      - name: Try it
        run: CUER=$PWD/cuer examples/quickstart.sh
      - name: Pack it
        run: tar -czf "cuer-$GITHUB_REF_NAME-$(rustc --print host-tuple).tar.gz" cuer LICENSE README.md -C src/meter/prices NOTICE
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: "*.tar.gz"

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
