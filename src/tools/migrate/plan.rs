//! What would not carry over, and what stands in the way. Finding out changes nothing.

use std::collections::BTreeMap;

use clap::ArgMatches;

use super::pair::Pair;
use super::progress::Progress;
use crate::config::Config;
use crate::server::directives;
use crate::tools::Result;
use crate::tools::remote::{Connection, Fields, Info, Value, request};
use crate::tools::text::{escaped, say, shortened, size};

/// Each type by its name in TYPE, and a command that a server with the type has.
const TYPES: &[(&str, &str)] = &[
    ("string", "get"),
    ("list", "lpush"),
    ("set", "sadd"),
    ("zset", "zadd"),
    ("hash", "hset"),
    ("stream", "xadd"),
    ("array", "arset"),
    ("vectorset", "vadd"),
    ("ReJSON-RL", "json.set"),
    ("TSDB-TYPE", "ts.add"),
    ("MBbloom--", "bf.scandump"),
    ("MBbloomCF", "cf.add"),
    ("CMSk-TYPE", "cms.query"),
    ("TopK-TYPE", "topk.add"),
    ("TDIS-TYPE", "tdigest.add"),
    ("trietype0", "ft.sugadd"),
];

/// How the names begin of settings that concern a server's place and role, which ought to differ.
const OWN_SETTINGS: &[&str] = &[
    "bind",
    "port",
    "unixsocket",
    "tls-",
    "dir",
    "pidfile",
    "logfile",
    "aclfile",
    "daemonize",
    "supervised",
    "replicaof",
    "replica-announce",
    "master",
    "requirepass",
];

/// The same for housekeeping, which clients do not notice and whose defaults vary.
const CHORES: &[&str] = &["active", "lazyfree-", "replica-lazy-flush", "syslog-"];

#[derive(Default)]
pub struct Plan {
    pub warnings: Vec<String>,
    pub obstacles: Vec<String>,
}

impl Plan {
    pub fn make(pair: &mut Pair, options: &ArgMatches) -> Result<Self> {
        let (source, target) = pair.info("all")?;
        for (side, server, info) in [("From", &pair.source, &source), ("To", &pair.target, &target)]
        {
            say(format!("{side} {} at {}: {} keys", info.product(), server.url, info.keys()));
            if info.number("cluster_enabled") == 1 {
                let problem =
                    "is in cluster mode. A cluster moves node by node: see docs/cluster.md";
                return Err(format!("{} {problem}", server.url).into());
            } else if info.number("redis_version") < 7 {
                return Err(format!("{} is older than Redis 7.0", server.url).into());
            }
        }
        if source.text("run_id") == target.text("run_id") {
            return Err("the source and the target are the same server".into());
        }
        let (mut plan, settings) = (Self::default(), pair.source.settings()?);
        plan.check_types(pair, &source)?;
        plan.check_commands(pair, &source)?;
        plan.check_settings(&source, &settings, &pair.target.settings()?);
        if !options.get_flag("scan") {
            plan.check_replication(&mut pair.source, &source)?;
        }
        if options.get_flag("switch") {
            plan.check_switch(&mut pair.source, &settings)?;
        }
        // Last, since the target may have been written to during the steps above.
        plan.check_target(pair, options)?;
        Ok(plan)
    }

    fn check_types(&mut self, pair: &mut Pair, source: &Info) -> Result {
        let (mut types, mut seen, progress) = (BTreeMap::new(), 0, Progress);
        for (database, _) in source.databases() {
            let (server, mut cursor) = (&mut pair.source, Some(0));
            server.select(database)?;
            while let Some(keys) = server.next_page(&mut cursor, 500)? {
                let replies = server.pipeline(keys.iter().map(|key| request("TYPE", &[key])))?;
                for (key, reply) in keys.iter().zip(replies) {
                    let name = escaped(server.accept("TYPE", reply)?.bytes());
                    types.entry(name).or_insert_with(|| (0, shortened(key))).0 += 1;
                }
                seen += keys.len() as u64;
                progress.show("looking at types", seen, source.keys());
            }
        }
        types.remove("none");
        for (name, (count, example)) in types {
            let witness = TYPES.iter().find(|(known, _)| *known == name);
            if !witness.map_or(Ok(false), |(_, command)| pair.target.knows(command))? {
                self.obstacles.push(format!(
                    "the target lacks the type {name}. Keys that have it: {count}, such as {example}"
                ));
            }
        }
        Ok(())
    }

    fn check_commands(&mut self, pair: &mut Pair, source: &Info) -> Result {
        for (name, stats) in source.rows("cmdstat_") {
            let calls = stats.number("calls");
            if calls > 0 && !pair.target.knows(name)? {
                let name = escaped(name);
                self.warnings.push(format!("the target lacks the command {name} (calls: {calls})"));
            }
        }
        let modules = |server: &mut Connection| -> Result<Vec<String>> {
            let list = server.attempt("MODULE LIST", &[])?;
            Ok(list.items().iter().map(|it| escaped(it.field("name").bytes())).collect())
        };
        let present = modules(&mut pair.target)?;
        // Valkey lists its scripting engine as a module.
        let is_absent = |name: &String| name != "lua" && !present.contains(name);
        let absent = modules(&mut pair.source)?.into_iter().filter(is_absent);
        self.warnings.extend(absent.map(|name| format!("the target lacks the module {name}")));
        if pair.source.knows("ft._list")? {
            self.warnings.extend(pair.source.attempt("FT._LIST", &[])?.items().iter().map(|it| {
                format!(
                    "the search index {} is not compared, and may be missing",
                    shortened(it.bytes())
                )
            }));
        }
        if source.number("number_of_cached_scripts") > 0 {
            self.warnings.push("cached scripts are not copied, so EVALSHA may get NOSCRIPT".into());
        }
        Ok(())
    }

    fn check_settings(&mut self, source: &Info, ours: &Fields, theirs: &Fields) {
        if ours.iter().next().is_none() {
            self.warnings
                .push("the source forbids CONFIG GET: compare the settings yourself".into());
        }
        let defaults = Config::new(directives());
        for (name, value) in ours.iter().filter(|&(name, value)| value != theirs.text(name)) {
            // An unknown setting may be a module's secret.
            let Some(directive) = directives().named(name.as_bytes()) else { continue };
            let is_own = OWN_SETTINGS.iter().chain(CHORES).any(|start| name.starts_with(start));
            // A default that a peer lacks or spells otherwise is no news, unless it guards the data.
            let is_chosen = value.as_bytes() != defaults.get(directive) || name == "save";
            if directive.name() == name && is_chosen && !is_own && !directive.is_secret() {
                let (value, other) =
                    (shortened(value.as_bytes()), shortened(theirs.text(name).as_bytes()));
                self.warnings
                    .push(format!("'{name}' is \"{value}\", but \"{other}\" on the target"));
            }
        }
        let (databases, limit) = (theirs.number("databases"), theirs.number("maxmemory"));
        if let Some((last, _)) = source.databases().into_iter().max()
            && (1..=last).contains(&databases)
        {
            self.obstacles
                .push(format!("database {last} is in use: raise the target's 'databases'"));
        }
        let needed = source.number("used_memory_dataset");
        if (1..needed).contains(&limit) {
            let (needed, limit) = (size(needed), size(limit));
            self.obstacles
                .push(format!("the data takes {needed}, but the target's 'maxmemory' is {limit}"));
        }
    }

    fn check_replication(&mut self, source: &mut Connection, info: &Info) -> Result {
        if info.is_replica() {
            self.obstacles.push("the source is a replica: give its primary as --from".into());
        }
        if !(may_run(source, "psync", &[b"?", b"-1"])? && may_run(source, "replconf", &[])?) {
            self.obstacles.push(
                "the source forbids replication. Log in as a user with +psync +replconf, or copy \
                 with --scan, which misses the writes that come meanwhile"
                    .into(),
            );
        }
        Ok(())
    }

    fn check_switch(&mut self, source: &mut Connection, settings: &Fields) -> Result {
        if !may_run(source, "failover", &[])? || settings.iter().next().is_none() {
            self.obstacles
                .push("--switch needs FAILOVER and CONFIG, which the source forbids".into());
        }
        if settings.text("replica-read-only") == "no" {
            self.obstacles.push(
                "the source would go on taking writes after the switch, and lose them: set \
                 'replica-read-only yes' there"
                    .into(),
            );
        }
        if source.clients()?.iter().any(|client| client.text("name").starts_with("sentinel-")) {
            self.obstacles.push(
                "Sentinel watches the source, and could undo the switch: leave out --switch, and \
                 use SENTINEL FAILOVER"
                    .into(),
            );
        }
        Ok(())
    }

    fn check_target(&mut self, pair: &mut Pair, options: &ArgMatches) -> Result {
        let ((source, target), is_scan) = (pair.info("all")?, options.get_flag("scan"));
        let (host, port) = &pair.source_address;
        let is_pointed_at_source =
            target.text("master_host") == host && target.number("master_port") == u64::from(*port);
        // A switch that was called off gives the source a new id, which the target learns later.
        let has_former_id = target.text("master_replid") == source.text("master_replid2");
        let is_resumed = target.follows(&source)
            || is_pointed_at_source && (has_former_id || target.keys() == 0);
        let holds_data = target.keys() + target.number("number_of_libraries") > 0;
        let obstacle = if target.number("loading") == 1 && !target.is_replica() {
            "the target is still loading its files"
        } else if source.follows(&target) && !target.is_replica() {
            "the source is a replica of the target"
        } else if is_scan && target.is_replica() {
            "the target is a replica: send it REPLICAOF NO ONE"
        } else if is_resumed || options.get_flag("overwrite") {
            return Ok(());
        } else if holds_data {
            "the target holds data, which only --overwrite discards"
        } else if target.is_replica() {
            "the target is a replica of another server, which only --overwrite ends"
        } else {
            return Ok(());
        };
        self.obstacles.push(obstacle.into());
        Ok(())
    }
}

/// True also where the server will not say.
fn may_run(server: &mut Connection, command: &str, arguments: &[&[u8]]) -> Result<bool> {
    let user = server.url.login.name().to_vec();
    let words = [&[&user[..], command.as_bytes()], arguments].concat();
    let is_denied = matches!(server.attempt("ACL DRYRUN", &words)?, Value::Text(it) if it != b"OK");
    Ok(!is_denied && server.knows(command)?)
}
