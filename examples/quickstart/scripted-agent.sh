#!/bin/sh
# A scripted stand-in for a coding agent. It calls no model: the spend that it reports is made up.
set -eu

request() {
  printf '{"model":"claude-sonnet-4-5","input":%s,"cache_read":%s,"output":%s}\n' "$1" "$(($1 * 6))" "$(($1 / 10))" >>"$CUER_USAGE_FILE"
  sleep 0.1
}

request 8000
case $CUER_TASK in
T1) echo 'The greeting is "Hello, NAME!".' ;;
T2) request 21000 && cat >greet.sh <<'SCRIPT' ;;
echo "Hello, ${1:-world}!"
SCRIPT
T3) request 6000 && echo 'Run: sh greet.sh NAME' >USAGE.md ;;
T4) request 14000 && echo 'sh greet.sh Ada | grep -qx "Hello, Ada!"' >greet.test.sh ;;
*) while true; do request 50000; done ;;
esac
