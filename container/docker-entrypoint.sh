#!/bin/sh
# Takes the commands that the official Redis image takes, and runs the server as `redis`.
# shellcheck disable=SC2086
set -eu

as_redis='setpriv --reuid redis --regid redis --clear-groups --no-new-privs --'

# A file that is mounted read-only cannot change hands, and may not need to.
hand_over() {
    find "$@" ! -user redis -exec chown --no-dereference redis {} + || true
}

# Only what the server itself needs: the volume may be a folder that is shared with others.
# The argument is the server's first, which may be its config file.
fix_owners() {
    $as_redis test -w /data -a -x /data || hand_over /data -maxdepth 0
    hand_over /data -maxdepth 1 -type f \( -name '*.rdb' -o -name '*.aof' \)
    for part in /data/appendonlydir/. /data/*/*.aof.manifest; do
        [ -e "$part" ] || continue
        hand_over "${part%/*}" -maxdepth 0 -type d
        hand_over "${part%/*}" -maxdepth 1 -type f \
            \( -name '*.rdb' -o -name '*.aof' -o -name '*.manifest' \)
    done
    if [ -f "$1" ] && ! $as_redis test -r "$1"; then
        hand_over "$1" -maxdepth 0 -type f
    fi
}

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
        if [ "$(id -u)" = 0 ] && [ -z "${SKIP_DROP_PRIVS:-}" ]; then
            if $as_redis true 2>/dev/null; then
                [ -n "${SKIP_FIX_PERMS:-}" ] || fix_owners "${2:-}"
                exec $as_redis "$@"
            fi
            echo "Staying root: becoming redis takes the capabilities SETUID and SETGID." >&2
        fi
        ;;
    sh | bash) [ $# = 1 ] || run_and_relay_signals "$@" ;;
esac
exec "$@"
