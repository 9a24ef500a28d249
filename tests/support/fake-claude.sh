#!/bin/bash
# Functions with which a shell leaves the traces that Claude Code does. `lab.command` names this
# file in FAKE_CLAUDE.

log_of() {
  echo "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/projects/app/$1.jsonl"
}

# usage: row SESSION FIELDS
row() {
  local log
  log=$(log_of "$1")
  mkdir -p "${log%/*}"
  printf '{"sessionId":"%s","cwd":"%s","timestamp":"%s",%s}\n' \
    "$1" "$PWD" "$(date -u +%FT%T.%3NZ)" "$2" >>"$log"
}

# usage: message TOKENS
message() {
  printf '"type":"assistant","message":{"id":"%s","model":"claude-haiku-4-5","usage":%s}' \
    "msg_$$_$RANDOM$RANDOM" "{\"input_tokens\":$1,\"output_tokens\":0}"
}

# usage: spend SESSION TOKENS
spend() {
  row "$1" "$(message "$2")"
}

# Says that this shell is the session's process. START, DOMAIN and STATUS can spoil a field.
# usage: write_pid_file SESSION
write_pid_file() {
  mkdir -p ~/.claude/sessions
  printf '{"pid":%s,"sessionId":"%s","procStart":"%s","pidDomain":"%s","status":"%s"}\n' \
    $$ "$1" "${START:-$(cut -d' ' -f22 /proc/$$/stat)}" \
    "${DOMAIN:-linux:0:$(readlink /proc/$$/ns/pid)}" "${STATUS:-busy}" >~/.claude/sessions/$$.json
}

# Succeeds unless the hook halts it. The answer is left in ~/answer.
# usage: may_go_on SESSION EVENT
may_go_on() {
  printf '{"hook_event_name":"%s","session_id":"%s","cwd":"%s","transcript_path":"%s"}' \
    "$2" "$1" "$PWD" "$(log_of "$1")" >~/call
  cuer hook claude <~/call >~/answer
  [ ! -s ~/answer ]
}
