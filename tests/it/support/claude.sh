#!/bin/sh
# A stand-in for the `claude` commands that setup and doctor run. Each server's entry is a file in the
# test's `servers` directory, from which it writes .claude.json. It runs the test's fragments
# `claude.before` and `claude.after` around each change, with $call set to the change's number.
# shellcheck disable=SC1091,SC2034 # The fragments use these variables.
PATH=$STANDIN_PATH
world=${HOME%/home}
if [ "$1" = doctor ]; then
    cat "$world/claude.doctor" 2>/dev/null
    exit 0
fi

echo "$2 $5" >>"$world/claude.calls"
call=$(grep -c '' "$world/claude.calls")
[ ! -e "$world/claude.before" ] || . "$world/claude.before"
mkdir -p "$world/servers"
entry=$world/servers/$5
case "$1 $2 $3 $4" in
'mcp add-json -s user') [ ! -e "$entry" ] && printf '%s' "$6" >"$entry" || exit 1 ;;
'mcp remove -s user') rm "$entry" || exit 1 ;;
*) exit 2 ;;
esac

members=
for entry in "$world"/servers/*; do
    [ ! -e "$entry" ] || members="$members,\"${entry##*/}\":$(cat "$entry")"
done
printf '{"mcpServers":{%s}}' "${members#,}" >"${CLAUDE_CONFIG_DIR:-$HOME}/.claude.json"
[ ! -e "$world/claude.after" ] || . "$world/claude.after"
