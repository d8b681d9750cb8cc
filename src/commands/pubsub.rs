//! Publishing and subscribing.

use crate::commands::cluster;
use crate::engine::prelude::*;
use crate::engine::table::ChannelArguments;
use crate::glob;
use crate::pubsub::Scope::{self, Channel, Pattern, ShardChannel};
use crate::pubsub::{Message, subscription_bytes};

pub fn commands() -> Vec<Command> {
    let asks = PUBSUB | LOADING | STALE | CHANNELS;
    let leaves = asks | NOSCRIPT | WHILE_SUBSCRIBED | PUSHES;
    let joins = leaves | DENYOOM;
    vec![
        Command::new("subscribe", -2, joins, |call| subscribe(call, Channel))
            .channels(ChannelArguments::All)
            .since("2.0.0")
            .syntax("channel...")
            .summary("Receives what is published on these channels."),
        Command::new("psubscribe", -2, joins, |call| subscribe(call, Pattern))
            .channels(ChannelArguments::AllAsPatterns)
            .since("2.0.0")
            .syntax("pattern:pattern...")
            .summary("Receives what is published on channels that match."),
        Command::new("ssubscribe", -2, joins, |call| subscribe(call, ShardChannel))
            .keys(1, -1, 1, NOT_KEY)
            .channels(ChannelArguments::All)
            .since("7.0.0")
            .syntax("shardchannel...")
            .summary("Receives what is published on these shard channels."),
        Command::new("unsubscribe", -1, leaves, |call| unsubscribe(call, Channel))
            .since("2.0.0")
            .syntax("[channel...]")
            .summary("Leaves these channels, or all."),
        Command::new("punsubscribe", -1, leaves, |call| unsubscribe(call, Pattern))
            .since("2.0.0")
            .syntax("[pattern:pattern...]")
            .summary("Leaves these patterns, or all."),
        Command::new("sunsubscribe", -1, leaves, |call| unsubscribe(call, ShardChannel))
            .keys(1, -1, 1, NOT_KEY)
            .since("7.0.0")
            .syntax("[shardchannel...]")
            .summary("Leaves these shard channels, or all."),
        Command::new("publish", 3, asks | FAST | MAY_REPLICATE, |call| publish(call, Channel))
            .channels(ChannelArguments::First)
            .since("2.0.0")
            .syntax("channel message")
            .summary("Sends a message, and counts its receivers."),
        Command::new("spublish", 3, asks | FAST | MAY_REPLICATE, |call| {
            publish(call, ShardChannel)
        })
        .key(1, NOT_KEY)
        .channels(ChannelArguments::First)
        .since("7.0.0")
        .syntax("shardchannel message")
        .summary("Sends a message on a shard channel."),
        Command::container(
            "pubsub",
            vec![
                Command::new("pubsub|channels", -2, asks, |call| channels(call, Channel))
                    .since("2.8.0")
                    .syntax("[pattern:pattern]")
                    .summary("Lists the channels that have subscribers."),
                Command::new("pubsub|numsub", -2, asks, |call| numsub(call, Channel))
                    .since("2.8.0")
                    .syntax("[channel...]")
                    .summary("Counts each channel's subscribers."),
                Command::new("pubsub|numpat", 2, asks, numpat)
                    .since("2.8.0")
                    .summary("Counts the patterns that have subscribers."),
                Command::new("pubsub|shardchannels", -2, asks, |call| channels(call, ShardChannel))
                    .since("7.0.0")
                    .syntax("[pattern:pattern]")
                    .summary("Lists the shard channels that have subscribers."),
                Command::new("pubsub|shardnumsub", -2, asks, |call| numsub(call, ShardChannel))
                    .since("7.0.0")
                    .syntax("[shardchannel...]")
                    .summary("Counts each shard channel's subscribers."),
                Command::help("pubsub|help", "6.2.0"),
            ],
        )
        .since("2.8.0")
        .summary("Tells who is subscribed to what."),
    ]
}

fn subscribe(call: &mut Call, scope: Scope) -> Result {
    for name in call.args.rest() {
        if call.session.subscriptions[scope as usize].insert(name.into()) {
            call.instance.keyspace.pubsub.subscribe(scope, name, &call.session.client);
            call.session.subscription_bytes += subscription_bytes(name);
        }
        confirm(call, scope, Some(name));
    }
    Ok(())
}

fn unsubscribe(call: &mut Call, scope: Scope) -> Result {
    let names: Vec<Box<[u8]>> = match call.args.len() {
        0 => call.session.subscriptions[scope as usize].iter().cloned().collect(),
        _ => call.args.rest().map(Box::from).collect(),
    };
    for name in &names {
        if call.session.subscriptions[scope as usize].remove(name) {
            call.session.subscription_bytes -= subscription_bytes(name);
        }
        call.instance.keyspace.pubsub.unsubscribe(scope, name, call.session.client.id);
        confirm(call, scope, Some(name));
    }
    if names.is_empty() {
        confirm(call, scope, None);
    }
    // Keyspace events take no lock that we hold. One that just came must not follow the farewell.
    call.session.client.collect_mail(call.reply.buffer(), call.session.reply_start);
    Ok(())
}

fn confirm(call: &mut Call, scope: Scope, name: Option<&[u8]>) {
    let [channels, patterns, shard_channels] = &call.session.subscriptions;
    call.reply.push(3);
    call.reply.bulk(call.command.name);
    call.reply.bulk_or_null(name);
    call.reply.count(if scope == ShardChannel {
        shard_channels.len()
    } else {
        channels.len() + patterns.len()
    });
}

fn publish(call: &mut Call, scope: Scope) -> Result {
    let (channel, payload) = (call.args.bytes()?.into(), call.args.bytes()?.into());
    let message = Message { channel, payload, is_sharded: scope == ShardChannel };
    call.reply.count(call.instance.keyspace.pubsub.receiver_count(&message));
    cluster::publish(call, message);
    Ok(())
}

fn channels(call: &mut Call, scope: Scope) -> Result {
    let pattern = call.args.next();
    call.args.end().map_err(|_| call.unknown_subcommand())?;
    let matches = |name: &[u8]| pattern.is_none_or(|pattern| glob::matches(pattern, name));
    call.reply.bulks(call.instance.keyspace.pubsub.names(scope, matches));
    Ok(())
}

fn numsub(call: &mut Call, scope: Scope) -> Result {
    call.reply.array(call.args.len() * 2);
    for name in call.args.rest() {
        call.reply.bulk(name);
        call.reply.count(call.instance.keyspace.pubsub.subscriber_count(scope, name));
    }
    Ok(())
}

fn numpat(call: &mut Call) -> Result {
    call.reply.count(call.instance.keyspace.pubsub.name_count(Pattern));
    Ok(())
}
