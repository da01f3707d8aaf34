#!/bin/sh
# For a dotfiles bootstrap: installs one version into ~/.local/bin and sets it up. Safe to repeat.
set -eu
version=0.6.0
program=$HOME/.local/bin/agy-search

if [ "$("$program" --version 2>/dev/null)" != "agy-search $version" ]; then
    installer=$(curl --proto '=https' --tlsv1.2 -LsSf \
        "https://github.com/<OWNER>/agy-search/releases/download/v$version/agy-search-installer.sh")
    printf '%s\n' "$installer" | AGY_SEARCH_NO_MODIFY_PATH=1 sh
fi
"$program" setup
