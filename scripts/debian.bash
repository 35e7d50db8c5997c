# Sourced by the project's commands, so that each installs what it needs.
# shellcheck shell=bash

# install_packages PACKAGE...: installs those that are missing, through sudo unless we are root.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so make sure yourself that you have the like of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
