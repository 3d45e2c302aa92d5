#!/usr/bin/env bash
# Builds the Python package's wheel, unoptimised, and installs it into FOLDER/venv.
set -euo pipefail

folder=${1:?usage: install_wheel.sh FOLDER}
CARGO_TARGET_DIR=$folder "$folder/venv/bin/pip" install --quiet --disable-pip-version-check --force-reinstall \
    --config-settings 'maturin.build-args=--profile dev --locked --compression-method stored' \
    "$(dirname "$0")/../bindings/python"
