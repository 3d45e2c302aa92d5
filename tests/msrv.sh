#!/usr/bin/env bash
# Checks that the core compiles on the oldest Rust that Cargo.toml names. Needs micromamba.
# The features need whatever their dependencies do.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
toolchain=$(realpath -m "${CARGO_TARGET_DIR:-target}")/rust-$version
[[ -x $toolchain/bin/cargo ]] || micromamba create --yes --quiet --prefix "$toolchain" --override-channels \
    --channel conda-forge "rust=$version"

export RUSTC=$toolchain/bin/rustc CARGO_TARGET_DIR=$toolchain/target
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=cc
"$RUSTC" --version | grep "^rustc $version"
"$toolchain/bin/cargo" check --locked --no-default-features
