//! A client library, as an application would use it.

use std::collections::BTreeSet;

use redis::{RedisResult, TypedCommands};

use crate::support::start;

#[test]
fn the_redis_crate_works_in_both_protocols() -> RedisResult<()> {
    for protocol in ["resp2", "resp3"] {
        let server = start("requirepass secret");
        let url = format!("redis://:secret@{}/3?protocol={protocol}", server.addresses()[0]);
        let mut connection = redis::Client::open(url)?.get_connection()?;

        connection.set_ex("token", "abc", 100)?;
        assert_eq!(connection.get("token")?.as_deref(), Some("abc"));
        let counts: (i64, i64) =
            redis::pipe().atomic().incr("hits", 1).incr("hits", 2).query(&mut connection)?;
        assert_eq!(counts, (1, 3));

        connection.hset("user", "name", "Ada")?;
        assert_eq!(connection.hgetall("user")?["name"], "Ada");
        connection.zadd("board", "ada", 1.5)?;
        assert_eq!(connection.zrange_withscores("board", 0, -1)?, [("ada".into(), 1.5)]);

        let keys: BTreeSet<String> = connection.scan()?.collect::<RedisResult<_>>()?;
        assert_eq!(Vec::from_iter(keys), ["board", "hits", "token", "user"]);
    }
    Ok(())
}
