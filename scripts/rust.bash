# Sourced by the commands that build for another processor.
# shellcheck shell=bash

has_rust_target() {
    [[ -d $(rustc --print target-libdir --target "$1" 2>/dev/null) ]]
}

# choose_rust TARGET PROJECT: puts a Rust that can build for TARGET on the PATH. Where rustup cannot add the
# target, it is conda-forge's build of the oldest Rust that the crate supports, which tests that claim too.
choose_rust() {
    local target=$1 folder=$2/target/tools/rust-$1 version
    has_rust_target "$target" && return
    if [[ ! -x $folder/bin/rustc ]]; then
        rustup target add "$target" >&2 2>/dev/null && return
        if ! command -v micromamba >/dev/null; then
            echo "Rust cannot build for $target. Run 'rustup target add $target', or install micromamba." >&2
            return 1
        fi
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$2/Cargo.toml")
        micromamba create -y -q -p "$folder" -c conda-forge "rust=$version.0" "rust-std-$target=$version.0" >&2
    fi
    PATH=$folder/bin:$PATH
    has_rust_target "$target" || { echo "$folder is incomplete; remove it and try again." >&2 && return 1; }
}
