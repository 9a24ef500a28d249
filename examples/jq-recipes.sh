#!/bin/sh
set -eu

echo 'The three costliest turns of the week:'
cuer usage --by turn | jq -rs 'sort_by(-(.cost_usd // 0))[:3][] | "\(.session) turn \(.turn): \(.fresh) tokens"'

echo 'The share of each prompt that came from the cache, by model:'
cuer usage --by model | jq -r '"\(.key): \(100 * .cache_read / (.input + .cache_write + .cache_read) | round)%"'

echo 'Models that need a price:'
cuer usage --all --by model | jq -r 'select(.unpriced_tokens > 0).key'

echo 'Sessions that need attention:'
cuer scan --state attention | jq -r '"\(.key): \(.reason)"'

echo 'The tests that are ready, now put first:'
cuer tasks --status ready | jq -c 'select(.kind == "test")' | cuer update-task - --priority 0 | jq -r .id
