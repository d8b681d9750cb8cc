# Builds all that a release consists of, and attaches it to a draft for a maintainer to publish.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  audit:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo install --locked cargo-audit
      - run: cargo audit

  build:
    strategy:
      matrix:
        # The runner's glibc is the oldest that the packages work with.
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --release --locked --features vendored-openssl
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$(target/release/ruddle --version)" = "ruddle ${GITHUB_REF_NAME#v}"
      - run: packages/build target/release/ruddle dist
      - run: .ci/packages dist
      - name: Build the image
        run: |
          version=$(target/release/ruddle --version | cut -d ' ' -f 2)
          name=ruddle-$version-linux-$(uname -m)
          docker build --tag ruddle:plain .
          mkdir notices
          tar -xzf "dist/$name.tar.gz" -C notices --strip-components 1 "$name/NOTICES"
          printf 'FROM ruddle:plain\nCOPY NOTICES /usr/share/doc/ruddle/\n' |
            docker build --tag "ruddle:$version" --file - notices
          docker run --rm "ruddle:$version" ruddle --version
          docker save --output "dist/$name.image.tar" "ruddle:$version"
          cd dist
          gzip "$name.image.tar"
          sha256sum "$name.image.tar.gz" >>"$name.sha256"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: [audit, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --repo "$GITHUB_REPOSITORY" ./*
        env:
          GH_TOKEN: ${{ github.token }}
