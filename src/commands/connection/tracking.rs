//! The subcommands of CLIENT for client-side caching.

use crate::client::ClientId;
use crate::engine::prelude::*;
use crate::engine::session::Caching;
use crate::keyspace::Tracker;

pub fn tracking(call: &mut Call) -> Result {
    let (switch, client) = (call.args.keyword()?, call.session.client.clone());
    let mut tracker =
        Tracker { client, redirection: None, is_deaf_to_itself: false, prefixes: Vec::new() };
    let (mut broadcasts, mut opts_in, mut opts_out) = (false, false, false);
    while let Some(option) = call.args.option() {
        match (&*option, call.args.is_empty()) {
            (b"REDIRECT", false) if tracker.redirection.is_some() => {
                return Err(Error::new("ERR A client can only redirect to a single other client"));
            }
            (b"REDIRECT", false) => {
                let receiver = call.instance.clients.get(call.args.integer()? as ClientId);
                tracker.redirection =
                    Some(receiver.ok_or(Error::new(
                        "ERR The client ID you want redirect to does not exist",
                    ))?);
            }
            (b"PREFIX", false) => tracker.prefixes.push(call.args.bytes()?.into()),
            (b"BCAST", _) => broadcasts = true,
            (b"OPTIN", _) => opts_in = true,
            (b"OPTOUT", _) => opts_out = true,
            (b"NOLOOP", _) => tracker.is_deaf_to_itself = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    let (tracking, id) = (&call.instance.keyspace.tracking, call.session.client.id);
    match &*switch {
        b"OFF" => call.session.stop_tracking(&call.instance.keyspace),
        b"ON" => {
            let caching = choose_mode(
                call.session.caching,
                !tracker.prefixes.is_empty(),
                broadcasts,
                opts_in,
                opts_out,
            )?;
            if broadcasts {
                tracker.prefixes = merge_prefixes(
                    tracking.get(id).map(|old| old.prefixes).unwrap_or_default(),
                    tracker.prefixes,
                )?;
            }
            call.session.caching = caching;
            call.session.prefix_bytes =
                tracker.prefixes.iter().map(|prefix| size_of_val(prefix) + prefix.len()).sum();
            tracking.set(id, Some(tracker));
        }
        _ => return Err(Error::SYNTAX),
    }
    call.reply.ok();
    Ok(())
}

fn choose_mode(
    old: Caching,
    has_prefixes: bool,
    broadcasts: bool,
    opts_in: bool,
    opts_out: bool,
) -> Result<Caching> {
    let problem = if has_prefixes && !broadcasts {
        "ERR PREFIX option requires BCAST mode to be enabled"
    } else if old != Caching::Off && broadcasts != (old == Caching::Broadcast) {
        "ERR You can't switch BCAST mode on/off before disabling tracking for this client, and \
         then re-enabling it with a different mode."
    } else if broadcasts && (opts_in || opts_out) {
        "ERR OPTIN and OPTOUT are not compatible with BCAST"
    } else if opts_in && opts_out {
        "ERR You can't specify both OPTIN mode and OPTOUT mode"
    } else if (opts_in && old == Caching::OptOut) || (opts_out && old == Caching::OptIn) {
        "ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and \
         then re-enabling it with a different mode."
    } else {
        let modes = [
            (broadcasts, Caching::Broadcast),
            (opts_in, Caching::OptIn),
            (opts_out, Caching::OptOut),
        ];
        return Ok(modes
            .into_iter()
            .find_map(|(is_asked, mode)| is_asked.then_some(mode))
            .unwrap_or(Caching::EveryRead));
    };
    Err(Error::new(problem))
}

fn merge_prefixes(mut prefixes: Vec<Box<[u8]>>, new: Vec<Box<[u8]>>) -> Result<Vec<Box<[u8]>>> {
    // Each with its place among the new ones, if it is one.
    let mut all = Vec::from_iter(
        prefixes.iter().map(|prefix| (prefix, None)).chain(new.iter().zip((0..).map(Some))),
    );
    // In order, a prefix lies right before one that it overlaps.
    all.sort();
    if let Some(&(mut pair)) = all
        .array_windows()
        .find(|[first, second]| second.0.starts_with(first.0) && first.1.or(second.1).is_some())
    {
        pair.sort_by_key(|&(_, place)| place.unwrap_or(usize::MAX));
        let ([(given, _), (other, _)], is_new) = (pair, pair[1].1.is_some());
        let kind: &[u8] = if is_new {
            b"' overlaps with another provided prefix '"
        } else {
            b"' overlaps with an existing prefix '"
        };
        return Err(Error::quoting(
            "ERR Prefix '",
            &[given, kind, other].concat(),
            "'. Prefixes for a single client must not overlap.",
        ));
    }
    prefixes.extend(if new.is_empty() { vec![Box::default()] } else { new });
    prefixes.sort();
    prefixes.dedup();
    Ok(prefixes)
}

pub fn caching(call: &mut Call) -> Result {
    match (&*call.args.keyword()?, call.session.caching) {
        (_, Caching::Off) => {
            return Err(Error::new(
                "ERR CLIENT CACHING can be called only when the client is in tracking mode with \
                 OPTIN or OPTOUT mode enabled",
            ));
        }
        (b"YES", Caching::OptIn) | (b"NO", Caching::OptOut) => {
            call.session.is_caching_reversed = true
        }
        (b"YES", _) => {
            return Err(Error::new(
                "ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.",
            ));
        }
        (b"NO", _) => {
            return Err(Error::new(
                "ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.",
            ));
        }
        _ => return Err(Error::SYNTAX),
    }
    call.reply.ok();
    Ok(())
}

pub fn getredir(call: &mut Call) -> Result {
    call.reply.integer(Tracker::redirection_id(
        call.instance.keyspace.tracking.get(call.session.client.id).as_ref(),
    ));
    Ok(())
}

pub fn trackinginfo(call: &mut Call) -> Result {
    let (tracker, caching, is_reversed) = (
        call.instance.keyspace.tracking.get(call.session.client.id),
        call.session.caching,
        call.session.is_caching_reversed,
    );
    let flags = [
        ("off", caching == Caching::Off),
        ("on", caching != Caching::Off),
        ("bcast", caching == Caching::Broadcast),
        ("optin", caching == Caching::OptIn),
        ("caching-yes", caching == Caching::OptIn && is_reversed),
        ("optout", caching == Caching::OptOut),
        ("caching-no", caching == Caching::OptOut && is_reversed),
        ("noloop", tracker.as_ref().is_some_and(|tracker| tracker.is_deaf_to_itself)),
        ("broken_redirect", tracker.as_ref().is_some_and(Tracker::is_broken)),
    ];
    call.reply.map(3);
    call.reply.bulk("flags");
    call.reply.counted(Reply::set, |reply| {
        flags.iter().filter(|(_, applies)| *applies).map(|(flag, _)| reply.bulk(flag)).count()
    });
    call.reply.bulk("redirect");
    call.reply.integer(Tracker::redirection_id(tracker.as_ref()));
    call.reply.bulk("prefixes");
    call.reply.bulks(tracker.map(|tracker| tracker.prefixes).unwrap_or_default());
    Ok(())
}
