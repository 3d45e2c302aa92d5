#!/usr/bin/env bash
# Runs the core's tests and golden files on aarch64, under qemu-user. Needs Debian and rustup.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/packages.sh
need_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross

triple=aarch64-unknown-linux-gnu
rustup target add "$triple"

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
cargo test --no-default-features --target "$triple" --lib --test filters -- "$@"
