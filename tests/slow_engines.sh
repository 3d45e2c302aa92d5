#!/usr/bin/env bash
# The differential tests, with Spark and ClickHouse among the writers and readers, and the Python package
# on Spark. Too slow for CI.
# Arguments go to pytest. SEGFILTER may name a tool that is already built.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/packages.sh

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
need_packages python3-venv
command -v java >/dev/null || need_packages default-jre-headless
[[ -x $target/venv/bin/pip ]] || python3 -m venv "$target/venv"
"$target/venv/bin/pip" install --quiet --disable-pip-version-check --requirement tests/requirements.txt \
    chdb==4.6.0 chdb-core==26.12.0 pyspark==4.3.0
tests/install_duckdb1.sh "$target"
if [[ ! -v SEGFILTER ]]; then
    cargo build --locked
    export SEGFILTER=$target/debug/segfilter
fi

export SEGFILTER_DUCKDB1=$target/duckdb1/bin/python SEGFILTER_SLOW_ENGINES=1
"$target/venv/bin/pytest" --quiet tests/differential "$@"

tests/install_s3_server.sh "$target"
tests/install_wheel.sh "$target"
PATH=$target/bin:$PATH "$target/venv/bin/pytest" --quiet bindings/python/tests/test_spark.py
