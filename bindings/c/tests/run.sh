#!/usr/bin/env bash
# Installs the C library, without and with the RocksDB policy, and runs its tests and examples against it.
# ROCKSDB is the prefix of an installed RocksDB 11.8. Without it, micromamba installs conda-forge's.
set -euo pipefail
cd "$(dirname "$0")/../../.."
source=$PWD/bindings/c
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR
rocksdb=${ROCKSDB:-$CARGO_TARGET_DIR/rocksdb}
unset ROCKSDB
if [[ ! -d $rocksdb/include/rocksdb ]]; then
    command -v micromamba >/dev/null || { echo "Install micromamba, or set ROCKSDB to RocksDB 11.8's prefix" >&2 && exit 1; }
    micromamba create --yes --quiet --prefix "$rocksdb" --override-channels --channel conda-forge rocksdb=11.8.1
fi
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT

install_as() {
    prefix=$work/$1
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    make --silent --directory "$source" install PREFIX="$prefix" PROFILE="${PROFILE:-dev}" "${@:2}"
    echo "== $1: both libraries export the header's functions, and nothing else"
    # shellcheck disable=SC2046
    cc -E -P $(pkg-config --cflags segfilter) "$source/include/segfilter.h" | grep -oP 'segfilter_\w+(?=\()' | sort >"$work/api"
    nm --dynamic --defined-only --just-symbols "$prefix/lib/libsegfilter.so" | sort | diff - "$work/api"
    nm --extern-only --defined-only --just-symbols "$prefix/lib/libsegfilter.a" | sort | diff - "$work/api"
}

refuses() {
    if "${@:2}" >"$work/refusal" 2>&1; then return 1; fi
    tr -s ' \n' ' ' <"$work/refusal" | grep --quiet "$1" || { cat "$work/refusal" && return 1; }
}

install_as plain
cd "$work"
read -ra cflags <<<"-std=c99 -Wall -Wextra -Wpedantic -Werror -g -fsanitize=address,undefined -fno-sanitize-recover $(pkg-config --cflags segfilter)"
shared="$(pkg-config --libs segfilter) -Wl,-rpath,$prefix/lib"
static=$(pkg-config --libs --static segfilter | sed 's/-lsegfilter/-l:libsegfilter.a/')
for libs in "$shared" "$static"; do
    for program in tests/api examples/filters; do
        echo "== $program.c with $libs"
        # shellcheck disable=SC2086
        cc "${cflags[@]}" "$source/$program.c" $libs -o program
        ./program >output
    done
    [[ $(grep -o '\w*$' output | xargs) == "maybe absent maybe absent maybe" ]]
done
configure=(cmake --log-level=WARNING -S "$source/examples/rocksdb")
refuses "has no RocksDB policy" "${configure[@]}" -B plain-build -DCMAKE_PREFIX_PATH="$rocksdb"

install_as policy ROCKSDB="$rocksdb"
echo "== the C++ example, with the shared library and with the static one"
"${configure[@]}" -B build -DCMAKE_PREFIX_PATH="$rocksdb"
cmake --build build
# shellcheck disable=SC2046
c++ build/CMakeFiles/policy.dir/policy.cc.o $(pkg-config --libs --static segfilter | sed 's/-lsegfilter/-l:libsegfilter.a/') -o build/static
for program in policy static; do
    build/$program "$program-db" | grep 'filters stopped 99[5-9][0-9] of 10000'
done

make --silent --directory "$source" lint ROCKSDB="$rocksdb"

echo "== another version of RocksDB is refused"
mkdir -p old/include/rocksdb old/lib/cmake/rocksdb
printf '#define ROCKSDB_MAJOR 9\n#define ROCKSDB_MINOR 10\n' >old/include/rocksdb/version.h
echo 'set(PACKAGE_VERSION 9.10.0)' >old/lib/cmake/rocksdb/RocksDBConfigVersion.cmake
touch old/lib/cmake/rocksdb/RocksDBConfig.cmake
refuses "11.8 only, and .* has 9.10" make --directory "$source" ROCKSDB="$work/old"
refuses "11.8 only, and .* has 9.10" "${configure[@]}" -B old-build -DCMAKE_PREFIX_PATH="$work/old"
