#!/bin/sh
# A stand-in for agy that never searches. It plays the
# shell fragments beside the test's home: `start` at once, then `turn.N` for the Nth prompt, else `turn`.
# shellcheck disable=SC1090,SC1091,SC2317,SC2329 # The fragments call these functions.
PATH=$STANDIN_PATH
world=${HOME%/home}
args=" $* "
id=c-$$

# Takes the next free number in a folder. mkdir is atomic.
claim() {
    n=1
    until mkdir "$world/$1/$n" 2>/dev/null; do n=$((n + 1)); done
}
given() { case $args in *" $1"*) ;; *) return 1 ;; esac }
event() {
    if given '--output-format stream-json'; then
        printf '{"event":"%s","%s":{"conversation_id":"%s",%s}}\n' "$1" "$1" "$id" "$2"
    elif [ "$1" = result ]; then
        printf '{%s}\n' "$2"
    fi
}
step() { event step_update "\"step_index\":$1,\"state\":\"$2\",\"step_type\":$3"; }
tool() { step "$1" "$2" "\"tool\",\"tool_name\":\"$3\",\"tool_info\":{\"parameters\":{\"query\":\"ferries\"}}"; }
say() { step "$1" "$2" "\"agent_response\",\"text_delta\":\"$3\""; }
result() { event result "\"status\":\"${2:-SUCCESS}\",\"response\":\"$1\",\"error\":\"$3\""; }
fail() { result '' ERROR "$1" && exit 1; }
search() { tool "$1" ACTIVE search_web && tool "$1" DONE search_web; }
answer() { say 9 DONE "$1" && result "$1"; }
reply() { search 2 && answer "$1"; }
# Copies a file of the test's to a place in this conversation's store.
store() {
    to=$HOME/.gemini/antigravity-cli/brain/$id/.system_generated/$2
    mkdir -p "${to%/*}" && cp "$world/$1" "$to"
}
mark() { : >"$world/$1"; }
await() { until [ -e "$world/$1" ]; do sleep 0.02; done; }
child() {
    sleep 300 &
    : >"$world/pids/$!"
}
hang() { mark hanging && exec sleep 300; }

case $1 in
--help | --version | models | --prompt=/usage)
    echo "$1" >>"$world/asked"
    . "$world/on.${1##*[-/]}"
    exit
    ;;
esac

: >"$world/pids/$$"
claim starts
printf '%s\n' "$@" >"$world/starts/$n/args"
env >"$world/starts/$n/env"
pwd -P >"$world/starts/$n/cwd"
echo $$ >"$world/starts/$n/pid"
. "$world/start"
event init '"tools":["run_command","search_web"]'
prompt=$(cat)
given --input-format || prompt=$2
[ -n "$prompt" ] || exit 0
claim prompts
printf '%s' "$prompt" >"$world/prompts/$n/text"
echo $$ >"$world/prompts/$n/pid"
if [ -e "$world/turn.$n" ]; then . "$world/turn.$n"; else . "$world/turn"; fi
