#!/usr/bin/env bash
# Makes sure that SeaweedFS, the S3 server of the tests, is in FOLDER/bin or on the PATH.
set -euo pipefail

folder=${1:?usage: install_s3_server.sh FOLDER}
if [[ -x $folder/bin/weed ]] || command -v weed >/dev/null; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "The object storage tests need SeaweedFS: put 'weed' on the PATH, or 'micromamba' to install it." >&2
    exit 1
fi
mkdir -p "$folder/bin"
folder=$(cd "$folder" && pwd)
micromamba create --yes --quiet --prefix "$folder/seaweedfs" --override-channels --channel conda-forge seaweedfs=4.18
ln -sf "$folder/seaweedfs/bin/weed" "$folder/bin/weed"
