#!/usr/bin/env bash
# cuer's main job, with no key and no network, in a temporary repository and home.
# The agent here is quickstart/scripted-agent.sh: a shell script that makes up its spend, not a model.
# usage: quickstart.sh      (set CUER to use a binary that is already built)
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
if [ -z "${CUER:-}" ]; then
  cargo build --locked --manifest-path "$here/../Cargo.toml"
  CUER=$(cd "${CARGO_TARGET_DIR:-$here/../target}" && pwd)/debug/cuer
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/greeter"
cd "$scratch/greeter"
cp "$here"/quickstart/* .

sealed() { env -i HOME="$scratch" PATH="$PATH" TERM="${TERM:-dumb}" "$@"; }
cuer() {
  printf '\n$ cuer %s\n' "$*"
  sealed "$CUER" --format table "$@"
}

sealed git -c init.defaultBranch=main init --quiet
sealed git add .
sealed git -c user.name=Quickstart -c user.email=quickstart@example.com commit --quiet --message Start

cuer init
cuer config set --verify ./check.sh --task-tokens 500k --desktop-notifications false
cuer add-account --provider command --name scripted --command ./scripted-agent.sh
cuer plan --planner-response plan.json
cuer run --all --jobs 2

printf '\nThe plan is done. Now a task on which the scripted agent runs away:\n'
cuer add-task --title 'Polish it for ever'
status=0
cuer run --all || status=$?
[ "$status" = 5 ] || { echo "expected exit code 5, a budget stop, but got $status" >&2; exit 1; }

cuer usage --by task
