//! Copies ACL users, which replication leaves out. Their passwords travel as hashes.

use std::collections::{BTreeMap, BTreeSet};

use super::pair::Pair;
use crate::tools::Result;
use crate::tools::remote::Value;
use crate::tools::text::{escaped, say};

const DEFAULT: &[u8] = b"default";
/// Rules that only one of the servers prints, and that say nothing beyond `reset`.
const IMPLIED: [&[u8]; 3] = [b"alldbs", b"sanitize-payload", b"skip-sanitize-payload"];

/// A user that the target has is kept, so that access there never widens. The exception is a
/// `default` that lets anybody in.
pub fn copy(pair: &mut Pair) -> Result {
    let list = pair.source.attempt("ACL LIST", &[])?;
    if let Value::Error(why) = list {
        say(format!("Warning: users are not copied, since the source refuses ACL LIST: {why}"));
        return Ok(());
    }
    let present = pair.target.call("ACL LIST", &[])?;
    let (present, mut wanted) = (users(&present), Vec::from_iter(users(&list)));
    // Last, because this connection may have to become one of the others first.
    wanted.sort_by_key(|&(name, _)| name == DEFAULT);
    let mut copied = 0;
    for (name, rules) in wanted {
        if let Some(old) = present.get(name) {
            if BTreeSet::from_iter(old) == BTreeSet::from_iter(&rules) {
                continue;
            } else if name != DEFAULT || !is_open(old) {
                say(format!("Warning: the target keeps its own, different user {}", escaped(name)));
                continue;
            } else if pair.target.url.login.name() == DEFAULT {
                pair.target.log_in(pair.source.url.login.clone())?;
            }
        }
        pair.target.call("ACL SETUSER", &[&[name, b"reset"], &rules[..]].concat()).map_err(
            |error| {
                format!("the user {} cannot be copied (see --skip-users): {error}", escaped(name))
            },
        )?;
        copied += 1;
    }
    say(format!("Users copied: {copied}"));
    Ok(())
}

fn is_open(rules: &[&[u8]]) -> bool {
    ["on", "nopass", "~*", "+@all"].iter().all(|rule| rules.contains(&rule.as_bytes()))
        && !rules.iter().any(|rule| rule.starts_with(b"-"))
}

/// Each one's rules, from the lines of ACL LIST.
fn users(list: &Value) -> BTreeMap<&[u8], Vec<&[u8]>> {
    let lines = list.items().iter().map(|line| line.bytes().split(|&byte| byte == b' ').skip(1));
    lines
        .filter_map(|mut words| {
            Some((words.next()?, words.filter(|it| !IMPLIED.contains(it)).collect()))
        })
        .collect()
}
