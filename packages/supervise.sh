#!/bin/sh
# Runs a command in a directory of its own, until standard input gets a line or ends. The input is a
# pipe from the test runner, which the system closes however the runner dies.
directory=$(mktemp -d) && cd "$directory" || exit
"$@" </dev/null &
server=$!
# Only the server holds the output now, so the runner sees it end if the server fails to start.
exec >/dev/null 2>&1
read -r _
kill -KILL "$server"
wait
rm -rf "$directory"
