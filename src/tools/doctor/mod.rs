//! `ruddle doctor`: where a server's memory and time go, and what puts its data at risk.

mod activity;
mod findings;
mod hot_keys;
mod keys;
mod table;

use std::ffi::OsString;
use std::time::Duration;

use clap::{Arg, Command};
use serde_json::{Map, json};

use super::remote::{Connection, Url};
use super::text::{say, size};
use super::{Result, options};
use crate::config::Environment;
use findings::Evidence;
use keys::Sample;

const HELP: &str = "\
It works on Ruddle, Redis and Valkey. It reads no values, and changes no key or setting. It samples
100 keys at a time, and rests three times as long as each batch took. Then it watches for hot keys
for one second.

The password comes from the URL, --password-file or REDISCLI_AUTH.

Examples:
  ruddle doctor
  ruddle doctor rediss://admin@cache:6380 --keys 100000 --seconds 30 --json";

pub fn run(arguments: &[OsString], _: &Environment) -> Result {
    let options = options::read(command(), arguments);
    let url = options.get_one::<String>("URL").expect("it has a default");
    let url = Url::new(url, options.get_one("password-file"))?;
    let server = &mut Connection::open(url, &options)?;
    let (info, settings, clients) = (server.info("all")?, server.settings()?, server.clients()?);
    let slow_log = server.attempt("SLOWLOG GET 128", &[])?;
    let time = Duration::from_secs(options::number_of(&options, "seconds"));
    let sample = Sample::take(server, &info, options::number_of(&options, "keys"), time)?;
    let (place, product) = (server.url.to_string(), info.product());
    let hot_keys = hot_keys::find(server, options.get_flag("monitor"))?;

    let evidence = Evidence {
        info: &info,
        settings: &settings,
        clients: &clients,
        slow_log: &slow_log,
        sample: &sample,
        hot_keys: hot_keys.as_ref(),
    };
    let findings = evidence.findings();
    let tables = [
        sample.prefixes_table(),
        sample.biggest_table(),
        hot_keys::table(hot_keys.as_ref()),
        activity::clients(&clients),
        activity::commands(&info),
        activity::slow_log(&slow_log),
    ];
    let (used, keys, sampled) = (info.number("used_memory"), info.keys(), sample.keys);
    if options.get_flag("json") {
        let mut report = Map::from_iter(tables.iter().map(|it| (it.name.into(), it.to_json())));
        let server = json!({
            "address": place, "product": product, "used_memory": used,
            "keys": keys, "sampled_keys": sampled,
        });
        let findings = findings
            .iter()
            .map(|it| json!({"id": it.id, "problem": it.problem, "advice": it.advice}));
        report.extend([("server".into(), server), ("findings".into(), findings.collect())]);
        say(serde_json::to_string_pretty(&report)?);
        return Ok(());
    }
    say(format!("{product} at {place}: {} used, {keys} keys, {sampled} sampled", size(used)));
    tables.iter().filter(|table| !table.rows.is_empty()).for_each(|it| say(format!("\n{it}")));
    say(if findings.is_empty() { "\nNo findings" } else { "\nFindings" });
    findings.iter().for_each(|it| say(format!("- {}\n  {}", it.problem, it.advice)));
    Ok(())
}

fn command() -> Command {
    Command::new("ruddle doctor")
        .about("Shows where a server's memory and time go, and what puts its data at risk")
        .after_help(HELP)
        .args([
            Arg::new("URL").default_value("redis://127.0.0.1:6379").help("The server"),
            options::flag("json", "Print JSON"),
            options::number("keys", "10000", 1 << 40, "Sample at most this many keys"),
            options::number("seconds", "5", 86_400, "Sample for at most this long"),
            options::flag("monitor", "Where there is no HOTKEYS, find hot keys with MONITOR"),
            options::file("password-file", "A file that holds the password"),
        ])
        .args(options::tls())
}
