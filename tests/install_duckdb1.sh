#!/usr/bin/env bash
# Makes FOLDER/duckdb1/bin/python, which has DuckDB 1.x. One environment cannot hold two versions of a package.
set -euo pipefail

folder=${1:?usage: install_duckdb1.sh FOLDER}
[[ -x $folder/duckdb1/bin/pip ]] || python3 -m venv "$folder/duckdb1"
"$folder/duckdb1/bin/pip" install --quiet --disable-pip-version-check duckdb==1.5.6
