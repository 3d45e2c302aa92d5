# shellcheck shell=bash
# Sourced by the test scripts.

# Installs those of the given Debian packages that are missing, or names them and fails.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so make sure that its equivalents of these are installed: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        echo "First run: sudo apt-get install ${missing[*]}" >&2
        return 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}
