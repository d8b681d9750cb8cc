//! The directives of the network, access, clients, the process, the data's encodings and scripting.

use tracing::Level;

use super::settings::Directive;
use super::syntax::{INT_MAX, MAX, Syntax, any_words};
use super::{EventClasses, OutputLimits, Supervisor};

pub fn directives() -> Vec<Directive> {
    [network(), access(), clients(), process(), data(), encodings(), scripting()]
        .into_iter()
        .flatten()
        .collect()
}

fn network() -> Vec<Directive> {
    vec![
        Directive::words("bind", "* -::*", any_words)
            .sets(|config, value| config.bind = value.words())
            .help(
                "Addresses to listen on. * is every IPv4 address and ::* every IPv6 one.\n\
             An address with - before it is skipped if the machine lacks it.",
            ),
        Directive::integer("port", "6379", 0..=65535)
            .sets(|config, value| config.port = value.number as u16)
            .help("The TCP port. 0 turns TCP off."),
        Directive::integer("tcp-backlog", "511", 0..=INT_MAX)
            .immutable()
            .sets(|config, value| config.tcp_backlog = value.number as i32)
            .help("How many connections may wait to be accepted."),
        Directive::integer("tcp-keepalive", "300", 0..=INT_MAX)
            .sets(|config, value| config.tcp_keepalive = value.seconds())
            .help(
                "Seconds of silence before the system checks that a client is still there. 0: \
                 never.",
            ),
        Directive::text("unixsocket", "")
            .immutable()
            .sets(|config, value| config.unix_socket = value.path())
            .help("The path of a Unix socket to listen on."),
        Directive::new("unixsocketperm", "0", Syntax::FileMode)
            .immutable()
            .sets(|config, value| config.unix_socket_mode = value.number as u32)
            .help("That socket's permissions, in octal. 0 leaves them to the umask."),
        Directive::text("unixsocketgroup", "")
            .immutable()
            .sets(|config, value| config.unix_socket_group = value.path().map(Into::into))
            .help("The name of the group that owns that socket. Empty: the server's own."),
        Directive::integer("socket-mark-id", "0", 0..=u32::MAX.into())
            .immutable()
            .sets(|config, value| config.socket_mark = value.number as u32)
            .help("A mark for the firewall on clients' TCP connections. It needs CAP_NET_ADMIN."),
    ]
}

fn access() -> Vec<Directive> {
    vec![
        Directive::switch("protected-mode", "yes")
            .sets(|config, value| config.protected_mode = value.is_on())
            .help("While there is no password, refuse clients on other machines."),
        Directive::text("requirepass", "")
            .sets(|config, value| config.password = value.text.clone())
            .help("The password that clients must give with AUTH or HELLO."),
        Directive::choice("enable-debug-command", "no", "no yes local")
            .immutable()
            .sets(|config, value| config.debug_command = value.permission())
            .help("Who may run DEBUG."),
        Directive::choice("enable-protected-configs", "no", "no yes local")
            .immutable()
            .sets(|config, value| config.protected_configs = value.permission())
            .help("Who may change dir and dbfilename with CONFIG SET."),
    ]
}

fn clients() -> Vec<Directive> {
    const DEFAULT_OUTPUT_LIMITS: &str =
        "normal 0 0 0 slave 268435456 67108864 60 pubsub 33554432 8388608 60";
    vec![
        Directive::integer("maxclients", "10000", 1..=u32::MAX.into())
            .sets(|config, value| config.max_clients = value.size())
            .help("How many clients may be connected at once. The open-file limit may lower it."),
        Directive::integer("timeout", "0", 0..=INT_MAX)
            .sets(|config, value| config.idle_timeout = value.seconds())
            .help(
                "Seconds after which an idle client is closed, unless it is blocked or \
                 subscribed. 0: never.",
            ),
        Directive::memory("client-query-buffer-limit", "1073741824", 1 << 20..=MAX)
            .sets(|config, value| config.query_buffer_limit = value.size())
            .help(
                "Close a client whose unexecuted input, a queued transaction included, passes \
                 this size.",
            ),
        Directive::words(
            "client-output-buffer-limit",
            DEFAULT_OUTPUT_LIMITS,
            OutputLimits::canonicalize,
        )
        .sets(|config, value| {
            config.output_limits =
                OutputLimits::default().with(&value.words()).expect("it is canonical");
        })
        .help(
            "CLASS HARD SOFT SECONDS: close a client whose unread replies pass HARD, or stay \
                 above\n\
                 SOFT for SECONDS. 0: no limit.",
        ),
        Directive::integer("tracking-table-max-keys", "1000000", 0..=MAX)
            .sets(|config, value| config.most_tracked_keys = value.size())
            .help(
                "Past this many keys in client-side caches, some are invalidated early. 0: no \
                 limit.",
            ),
        Directive::memory("proto-max-bulk-len", "536870912", 1 << 20..=MAX)
            .sets(|config, value| config.longest_bulk = value.size())
            .help("The longest argument, and the longest string."),
    ]
}

fn process() -> Vec<Directive> {
    vec![
        Directive::integer("worker-threads", "0", 0..=1024)
            .immutable()
            .sets(|config, value| config.worker_threads = value.size())
            .help(
                "Threads that run commands. 0: as many as help, up to one for each available core.",
            ),
        Directive::switch("daemonize", "no")
            .immutable()
            .sets(|config, value| config.daemonize = value.is_on())
            .help("Leave the terminal and run in the background, unless it is supervised."),
        Directive::choice("supervised", "no", "upstart systemd auto no")
            .immutable()
            .sets(|config, value| {
                config.possible_supervisors = match &*value.text {
                    b"upstart" => &[Supervisor::Upstart],
                    b"systemd" => &[Supervisor::Systemd],
                    b"auto" => &[Supervisor::Upstart, Supervisor::Systemd],
                    _ => &[],
                }
            })
            .help("The service manager to tell once the data is loaded, as for Type=notify."),
        Directive::new("dir", ".", Syntax::Directory)
            .protected()
            .sets(|config, value| config.dir = value.path().unwrap_or_default())
            .help("The directory that relative paths in other directives start from."),
        Directive::text("pidfile", "")
            .immutable()
            .sets(|config, value| config.pid_file = value.path())
            .help("A file that holds the process id while the server runs."),
        Directive::text("logfile", "")
            .immutable()
            .sets(|config, value| config.log_file = value.path())
            .help("The file to append the log to. Empty: standard output."),
        Directive::choice("loglevel", "notice", "debug verbose notice warning nothing")
            .sets(|config, value| {
                config.log_level = match &*value.text {
                    b"debug" => Some(Level::TRACE),
                    b"verbose" => Some(Level::DEBUG),
                    b"notice" => Some(Level::INFO),
                    b"warning" => Some(Level::WARN),
                    _ => None,
                }
            })
            .help("The least important messages to log."),
    ]
}

fn data() -> Vec<Directive> {
    vec![
        Directive::integer("databases", "16", 1..=65536)
            .immutable()
            .sets(|config, value| config.databases = value.size())
            .help("How many databases SELECT can choose from."),
        Directive::new("notify-keyspace-events", "", Syntax::Events)
            .sets(|config, value| {
                config.notified_events = EventClasses::from_bits_retain(value.number as u32)
            })
            .help(
                "Which changes to publish, in Redis's letters. KEA: all the usual ones. Ex: \
                 expired keys.",
            ),
    ]
}

fn encodings() -> Vec<Directive> {
    vec![
        Directive::integer("hash-max-listpack-entries hash-max-ziplist-entries", "512", 0..=MAX)
            .sets(|config, value| config.hash_packing.most_items = value.size())
            .help("A hash with no more fields than this is packed flat, and keeps their order."),
        Directive::memory("hash-max-listpack-value hash-max-ziplist-value", "64", 0..=MAX)
            .sets(|config, value| config.hash_packing.longest_item = value.size())
            .help("The longest field or value in a packed hash."),
        Directive::integer("set-max-intset-entries", "512", 0..=MAX)
            .sets(|config, value| config.most_intset_members = value.size())
            .help("A set of no more integers than this is a sorted array."),
        Directive::integer("set-max-listpack-entries", "128", 0..=MAX)
            .sets(|config, value| config.set_packing.most_items = value.size())
            .help("A set with no more members than this is packed flat."),
        Directive::integer("set-max-listpack-value", "64", 0..=MAX)
            .sets(|config, value| config.set_packing.longest_item = value.size())
            .help("The longest member of a packed set."),
        Directive::integer("zset-max-listpack-entries zset-max-ziplist-entries", "128", 0..=MAX)
            .sets(|config, value| config.sorted_set_packing.most_items = value.size())
            .help("A sorted set with no more members than this is packed flat."),
        Directive::memory("zset-max-listpack-value zset-max-ziplist-value", "64", 0..=MAX)
            .sets(|config, value| config.sorted_set_packing.longest_item = value.size())
            .help("The longest member of a packed sorted set."),
        Directive::integer(
            "list-max-listpack-size list-max-ziplist-size",
            "-2",
            i32::MIN.into()..=INT_MAX,
        )
        .sets(|config, value| config.list_block_size = value.number)
        .help(
            "The size of a list's blocks: a number of items, or -1 to -5 for 4, 8, 16, 32 or \
                 64 KB.",
        ),
        Directive::memory("hll-sparse-max-bytes", "3000", 0..=MAX)
            .sets(|config, value| config.longest_sparse_hll = value.size())
            .help("The size at which a HyperLogLog takes its dense form of 12 KB."),
    ]
}

fn scripting() -> Vec<Directive> {
    vec![
        Directive::integer("busy-reply-threshold lua-time-limit", "5000", 0..=MAX)
            .sets(|config, value| config.busy_after_millis = value.number as u64)
            .help("Milliseconds of one script after which other clients get BUSY. 0: they wait."),
        Directive::memory("lua-memory-limit", "1073741824", 4 << 20..=MAX)
            .sets(|config, value| config.lua_memory_limit = value.size())
            .help(
                "The most memory for Lua, and for one script's reply. Redis has no such directive.",
            ),
    ]
}
