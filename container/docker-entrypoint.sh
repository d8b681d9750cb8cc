#!/bin/sh
# Takes the commands that the official Redis image takes, and runs the server as `redis`.
set -eu

# A shell passes no signal on, so `docker stop` would kill a server beneath it before it had saved.
run_and_relay_signals() {
    exec 3<&0
    "$@" <&3 3<&- &
    shell=$!
    trap 'is_interrupted=yes; pkill --session 0 --exact "redis-server|ruddle" || kill $shell || true' TERM INT
    is_interrupted=yes
    while [ $is_interrupted = yes ]; do
        is_interrupted=no
        wait $shell && status=0 || status=$?
    done
    exit "$status"
}

# Snapshots are for their owner alone, unless someone has chosen a mask.
[ "$(umask)" != 0022 ] || umask 0077

case ${1:--} in
    -* | *.conf) set -- redis-server "$@" ;;
esac

case ${1##*/} in
    redis-server | ruddle)
        if [ "$(id -u)" = 0 ]; then
            # Only the volume: with another working directory, this could give away the system.
            # A file that is mounted read-only cannot change hands, and need not.
            find /data ! -user redis -exec chown --no-dereference redis {} + || true
            exec setpriv --reuid redis --regid redis --clear-groups --no-new-privs -- "$@"
        fi
        ;;
    sh | bash) [ $# = 1 ] || run_and_relay_signals "$@" ;;
esac
exec "$@"
