#!/bin/sh
# A stand-in for agy that never searches. A test scripts it with shell fragments, which are files in
# the test's directory (the "world"):
#
#   start              runs as soon as agy has started, before `init`
#   turn.N, or turn    runs for the Nth prompt
#   on.help, on.version, on.models, on.usage    answer those commands
#
# A fragment can call these:
#
#   tool INDEX STATE NAME    a step of a tool; STATE is ACTIVE, DONE or ERROR
#   search INDEX             a search that starts and finishes
#   search_error INDEX TEXT  a search that fails
#   say INDEX STATE TEXT     a piece of the model's text
#   result TEXT [STATUS [ERROR]]    the closing event
#   answer TEXT              the model's whole text, then the result
#   reply TEXT               a search, then an answer
#   fail ERROR               a result with this error, then exit 1
#   store FILE PLACE         copies a file of the world into this conversation's stored results
#   converse                 creates this conversation's files, as agy does at its start
#   given FLAG               whether agy was started with this flag
#   mark FILE, await FILE    create a file of the world, or wait for one
#   child                    starts a helper that holds our pipes
#   hang                     marks `hanging`, and sleeps
#
# It records each start under starts/N, each prompt under prompts/N, and each process under pids.
# shellcheck disable=SC1090,SC1091,SC2317,SC2329 # The fragments call these functions.
PATH=$STANDIN_PATH
world=${HOME%/home}
data=$HOME/.gemini/antigravity-cli
args=" $* "
id=$(printf '00000000-0000-4000-8000-%012d' $$)

# Takes the next free number in a directory. mkdir is atomic.
claim() {
    n=1
    until mkdir "$world/$1/$n" 2>/dev/null; do n=$((n + 1)); done
}
given() { case $args in *" $1"*) ;; *) return 1 ;; esac }
event() {
    if given '--output-format stream-json'; then
        printf '{"event":"%s","%s":{"conversation_id":"%s",%s}}\n' "$1" "$1" "$id" "$2"
    elif [ "$1" = result ]; then
        printf '{"conversation_id":"%s",%s}\n' "$id" "$2"
    fi
}
step() { event step_update "\"step_index\":$1,\"state\":\"$2\",\"step_type\":$3"; }
tool() { step "$1" "$2" "\"tool\",\"tool_name\":\"$3\",\"tool_info\":{\"parameters\":{\"query\":\"ferries\"}}"; }
search() { tool "$1" ACTIVE search_web && tool "$1" DONE search_web; }
search_error() { step "$1" ERROR "\"tool\",\"tool_name\":\"search_web\",\"tool_info\":{\"error\":{\"message\":\"$2\"}}"; }
say() { step "$1" "$2" "\"agent_response\",\"text_delta\":\"$3\""; }
result() { event result "\"status\":\"${2:-SUCCESS}\",\"response\":\"$1\",\"error\":\"$3\""; }
answer() { say 9 DONE "$1" && result "$1"; }
reply() { search 2 && answer "$1"; }
fail() { result '' ERROR "$1" && exit 1; }
store() {
    to=$data/brain/$id/.system_generated/$2
    mkdir -p "${to%/*}" && cp "$world/$1" "$to"
}
converse() {
    mkdir -p "$data/brain/$id" "$data/conversations" "$data/annotations" "$data/presence"
    touch "$data/conversations/$id.db" "$data/conversations/$id.db-wal" \
        "$data/annotations/$id.pbtxt" "$data/presence/$id.lock"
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
: >"$world/starts/$n/ready"
prompt=$(cat)
given --input-format || prompt=$2
[ -n "$prompt" ] || exit 0
claim prompts
printf '%s' "$prompt" >"$world/prompts/$n/text"
echo $$ >"$world/prompts/$n/pid"
if [ -e "$world/turn.$n" ]; then . "$world/turn.$n"; else . "$world/turn"; fi
