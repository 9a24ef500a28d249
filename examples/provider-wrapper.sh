#!/bin/sh
# A planner that cuer knows nothing about: the prompt comes on stdin, and the reply goes to stdout.
#
#   cuer plan --print-prompt GOAL | provider-wrapper.sh | cuer plan --goal GOAL --planner-response -
#
# This one asks a local server that speaks OpenAI's Chat Completions.
set -eu
jq -Rs --arg model "${MODEL:?name the model}" '{$model, messages: [{role: "user", content: .}]}' |
  curl -fsS -H 'content-type: application/json' --data-binary @- "${BASE_URL:-http://localhost:11434/v1}/chat/completions" |
  jq -r '.choices[0].message.content'
