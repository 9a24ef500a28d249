#!/bin/sh
# Builds a Linux binary that needs no library, and prints its path.
set -eu
cd "$(dirname "$0")/.."
# Naming the target keeps the flag away from build scripts and macros, which cannot be static.
target=$(rustc --print host-tuple)
RUSTFLAGS='-C target-feature=+crt-static' cargo build --release --locked --target "$target"
echo "$(cd "${CARGO_TARGET_DIR:-target}" && pwd)/$target/release/cuer"
