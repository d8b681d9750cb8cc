//! `ruddle migrate`: moves a live server's data to another.
//!
//! Until the switch, the source is only read. The tool keeps no state: a second run finds out
//! from the two servers how far the first one came.

mod compare;
mod dumps;
mod pair;
mod plan;
mod progress;
mod replicate;
mod switch;
mod users;

use std::ffi::OsString;
use std::time::Duration;

use clap::{Arg, ArgMatches, Command};

use super::Result;
use super::interruption::Interruption;
use super::options::{self, file, flag};
use super::text::say;
use crate::config::Environment;
use pair::Pair;
use plan::Plan;

const HELP: &str = "\
It reports what would not carry over, copies the users, makes the target a replica of the source,
and compares the two key by key. Either may be Ruddle, Valkey, or Redis 7.0 or later. Run it again,
with --switch, to hand over. If it is interrupted, run it again to go on.

A URL is redis://[USER[:PASSWORD]@]HOST[:PORT], or rediss:// for TLS. Without a password there or in
a file, REDISCLI_AUTH is used.

Examples:
  ruddle migrate --from redis://old:6379 --to redis://new:6379 --check
  ruddle migrate --from redis://old:6379 --to redis://new:6379 --switch";

const SCAN_CAVEAT: &str = "\
A copy by SCAN is not of one moment. Keys that are written, added or deleted meanwhile may be stale,
missing or left over, and later writes are not copied. For an exact copy, stop the writers first.";

pub fn run(arguments: &[OsString], _: &Environment) -> Result {
    let options = options::read(command(), arguments);
    let interruption = Interruption::watch()?;
    *interruption.advice() = "Nothing was changed.".into();
    migrate(&options, &interruption)
        .map_err(|error| format!("{error}\n{}", interruption.advice()).into())
}

fn migrate(options: &ArgMatches, interruption: &Interruption) -> Result {
    let pair = &mut Pair::open(options)?;
    let (source, target) = (pair.source.url.to_string(), pair.target.url.to_string());
    let way_back = "To go back, run this with --from and --to exchanged, and --switch.";
    if options.get_flag("switch") && switch::has_happened(pair)? {
        say(format!("{target} is the primary already, and {source} its replica. {way_back}"));
        return Ok(());
    }
    let plan = Plan::make(pair, options)?;
    plan.warnings.iter().for_each(|warning| say(format!("Warning: {warning}")));
    plan.obstacles.iter().for_each(|obstacle| say(format!("Obstacle: {obstacle}")));
    if !plan.obstacles.is_empty() {
        return Err("the obstacles above stand in the way".into());
    }
    if options.get_flag("check") {
        say("Nothing stands in the way.");
        return Ok(());
    }

    *interruption.advice() = "The source is serving. Run this again to go on.".into();
    if !options.get_flag("skip-users") {
        users::copy(pair)?;
    }
    if options.get_flag("scan") {
        say(SCAN_CAVEAT);
        *interruption.advice() = "The source is serving, and the target's copy may be \
            incomplete. Run this again with --overwrite to start over."
            .into();
        dumps::copy(pair, options.get_flag("overwrite"))?;
        return compare::compare(pair, false);
    }
    let give_up = format!("To give up, send REPLICAOF NO ONE to {target}.");
    *interruption.advice() = format!("The source is serving. Run this again to go on. {give_up}");
    replicate::copy(pair)?;
    compare::compare(pair, true)?;
    if !options.get_flag("switch") {
        say(format!("{target} follows {source}. To hand over, run this with --switch. {give_up}"));
        return Ok(());
    }
    let patience = Duration::from_secs(options::number_of(options, "pause"));
    switch::hand_over(pair, patience, interruption)?;
    say(format!(
        "Switched: {target} is the primary, and {source} its replica, which refuses writes.\n\
         Point the clients at {target}, and make the roles and users last over a restart, with \
         CONFIG REWRITE on both.\n{way_back}"
    ));
    Ok(())
}

fn command() -> Command {
    let url = |name, help| Arg::new(name).long(name).value_name("URL").required(true).help(help);
    Command::new("ruddle migrate")
        .about("Moves a live server's data to another")
        .after_help(HELP)
        .args([
            url("from", "The source"),
            url("to", "The target"),
            flag("check", "Only report what would not carry over"),
            flag("switch", "At the end, make the target the primary and the source its replica"),
            options::number("pause", "5", 3600, "Give up a switch that holds writes for N seconds"),
            flag("overwrite", "Discard the target's data"),
            flag("scan", "Copy with SCAN and DUMP, where the source forbids replication")
                .conflicts_with("switch"),
            flag("skip-users", "Leave the target's users as they are"),
            Arg::new("source-address")
                .long("source-address")
                .value_name("HOST:PORT")
                .help("Where the target reaches the source [default: as in --from]"),
            file("from-password-file", "A file that holds the source's password"),
            file("to-password-file", "A file that holds the target's password"),
        ])
        .args(options::tls())
}
