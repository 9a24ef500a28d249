#!/bin/sh
# The project's check: every script parses, and every test passes.
set -eu
for script in ./*.sh; do
  sh -n "$script"
  case $script in *.test.sh) sh "$script" ;; esac
done
