#!/bin/sh
# Spreads a plan over workers with GNU parallel. The queue stays here: each wave of ready tasks is claimed, each
# prompt goes to a worker's stdin, and each outcome comes back through `update-task`. cuer checks none of this work.
#
# usage: parallel.sh WORKER [PARALLEL_OPTION...]      such as: parallel.sh 'claude -p' --sshlogin one,two
set -eu
WORKER=${1:?name the command that does a task}
export WORKER
shift

work() {
  # shellcheck disable=SC2016
  parallel --will-cite --pipe -N1 --env WORKER "$@" '
    read -r id prompt
    if printf %s "$prompt" | base64 -d | sh -c "$WORKER" >&2; then status=done; else status=failed; fi
    echo "{\"id\": \"$id\", \"status\": \"$status\"}"'
}

while claimed=$(cuer run --manual --all); do
  printf '%s\n' "$claimed" | jq -r '"\(.id) \(.prompt)"' |
    while read -r id file; do echo "$id $(base64 <"$file" | tr -d '\n')"; done |
    work "$@" | cuer update-task -
done
cuer plans | jq -e 'select(.current).status == "done"' >/dev/null
