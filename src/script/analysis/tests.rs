use super::*;

fn dump(source: &str) -> Vec<u8> {
    mlua::Lua::new().load(source).into_function().unwrap().dump(false)
}

/// Each call as its words, with `K` for a declared key and `?` for anything else.
fn calls(source: &str) -> Option<String> {
    let word = |argument: &Argument| match argument {
        Argument::Literal(text) => text.escape_ascii().to_string(),
        Argument::Key => "K".into(),
        Argument::Unknown => "?".into(),
    };
    let line = |site: &CallSite| {
        let more = site.has_more.then(|| "...".into());
        Vec::from_iter(site.arguments.iter().map(word).chain(more)).join(" ")
    };
    let dump = dump(source);
    Some(Vec::from_iter(call_sites(&Prototype::read(&dump)?)?.iter().map(line)).join("; "))
}

#[test]
fn keys_are_followed_through_locals_and_branches() {
    for (source, expected) in [
        ("return redis.call('GET', KEYS[1])", "GET K"),
        (
            "if redis.call('get', KEYS[1]) == ARGV[1] then return server.pcall('del', KEYS[1]) end",
            "get K; del K",
        ),
        (
            "local key, call = KEYS[#KEYS], redis.call call('INCR', key) call('EXPIRE', key, 9)",
            "INCR K; EXPIRE K ?",
        ),
        ("redis.call('HSET', KEYS[1], unpack(ARGV))", "HSET K ..."),
        ("redis.call('SET', KEYS[1], math.floor(ARGV[1]), 'NX')", "SET K ? NX"),
        ("redis.call('GET', ARGV[1] == 'a' and KEYS[1] or KEYS[2])", "GET K"),
        ("redis.call('GET', KEYS[1] or 'other')", "GET ?"),
        ("local k = KEYS[1] if ARGV[1] then k = ARGV[1] end redis.call('GET', k)", "GET ?"),
        ("redis.call('GET', KEYS[1] .. ':lock')", "GET ?"),
        ("redis.call('GET', KEYS[1]:lower())", "GET ..."),
        ("redis.call(ARGV[1], KEYS[1])", "? K"),
        ("local KEYS = ARGV redis.call('GET', KEYS[1])", "GET ?"),
        ("return {KEYS[1], redis.call('TIME')}", "TIME"),
    ] {
        assert_eq!(calls(source).as_deref(), Some(expected), "{source}");
    }
}

#[test]
fn the_proof_gives_up_on_what_it_cannot_follow() {
    for source in [
        "KEYS[1] = 'other' redis.call('GET', KEYS[1])",
        "local keys = KEYS keys[1] = 'other'",
        "local t = {KEYS} t[1][1] = 'other'",
        "local t = {KEYS, unpack(ARGV)}",
        "local t = {} t.keys = KEYS",
        "table.insert(KEYS, 1, 'other')",
        "table.insert(KEYS, unpack(ARGV))",
        "local t = ARGV[1] and KEYS or ARGV t[1] = 'other'",
        "local call = ARGV[1] and redis.call or tostring call('GET', 'other')",
        "redis[ARGV[1]]('GET', 'other')",
        "redis:call()",
        "string.gsub('FLUSHALL', '.+', redis.call)",
        "pcall(redis.call, 'GET', 'other')",
        "_G.redis.call('GET', 'other')",
        "loadstring(ARGV[1])()",
        "local function f() end",
        "while true do end",
        "repeat until ARGV[1]",
        "for i = 1, 2 do end",
        "for _ in unpack(ARGV) do end",
        "return math.random()",
        "return math['ran' .. 'dom']()",
        "return cjson.encode(1)",
    ] {
        assert_eq!(calls(source), None, "{source}");
    }
}

#[test]
fn a_script_is_trusted_only_if_it_can_never_hold_a_library() {
    let known = |name: &[u8]| match name {
        b"bit" => Some(Global::Library),
        b"type" => Some(Global::Harmless),
        _ => None,
    };
    let is_trusted =
        |source: &str| only_reads_globals(&Prototype::read(&dump(source)).unwrap(), &known);
    let many_constants = String::from_iter((0..300).map(|number| format!("type('{number}') ")));
    for source in
        ["return bit.band(1, 2)", "local function f() local band = bit.band end", "type(type)"]
    {
        assert!(
            is_trusted(source) && is_trusted(&format!("{many_constants} {source}")),
            "{source}"
        );
    }
    for source in [
        "bit.band = nil",
        "local b = bit",
        "local x local b = bit x = b.band b.band = nil",
        "type(bit)",
        "bit:band()",
        "return function() return bit end",
        "type = nil",
        "return missing",
    ] {
        assert!(
            !is_trusted(source) && !is_trusted(&format!("{many_constants} {source}")),
            "{source}"
        );
    }
}
