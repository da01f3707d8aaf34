#!/bin/sh
# A stand-in for the two `claude mcp` commands that setup runs. It keeps a single server.
PATH=$STANDIN_PATH
servers=${CLAUDE_CONFIG_DIR:-$HOME}/.claude.json
world=${HOME%/home}
echo "$2" >>"$world/claude.calls"
[ -e "$world/claude.fails" ] && echo 'it broke' >&2 && exit 1
case "$1 $2 $3 $4 $5" in
'mcp add-json -s user agy') printf '{"mcpServers":{"agy":%s}}' "$6" >"$servers" ;;
'mcp remove -s user agy') echo '{"mcpServers":{}}' >"$servers" ;;
*) exit 2 ;;
esac
