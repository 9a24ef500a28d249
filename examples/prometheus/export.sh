#!/bin/sh
# Run this from a timer on each machine. node_exporter must never see half a file, hence the rename.
# usage: export.sh DIR      where DIR is node_exporter's --collector.textfile.directory
set -eu
cuer usage --since 1d --by agent,model --format prometheus >"${1:?name the directory}/cuer.prom.new"
mv "$1/cuer.prom.new" "$1/cuer.prom"
