# Builds the packages of a version's tag, and keeps them with the run. It publishes nothing.
name: packages

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install stable --profile minimal && rustup default stable
      - name: Check that the tag is the crate's version
        run: test "$GITHUB_REF_NAME" = "v$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')"
      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with:
          name: arcprof-${{ github.ref_name }}
          path: dist/
          if-no-files-found: error
