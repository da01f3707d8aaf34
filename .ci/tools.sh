# shellcheck shell=bash
# Installs the tools of the scripts beside this file, once for each machine.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/agy-search-tools
mkdir -p "$tools"

step() { printf '\n== %s\n' "$*"; }

# once NAME COMMAND...: runs COMMAND with a directory to fill as its last argument. NAME holds the
# versions, so that a changed pin gets a new directory.
once() {
    local directory=$tools/$1
    shift
    [ -e "$directory/.complete" ] && return
    rm -rf "$directory"
    "$@" "$directory"
    touch "$directory/.complete"
}

# from_conda PACKAGE... DIRECTORY
from_conda() {
    command -v micromamba >/dev/null || {
        echo 'Install micromamba: these scripts get their tools from conda-forge with it.' >&2
        return 1
    }
    micromamba create --quiet --yes --channel conda-forge --prefix "${*: -1}" "${@:1:$#-1}"
}

# from_debian PACKAGE...
from_debian() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    local as_root=()
    [ "$EUID" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "$@" >/dev/null
}
