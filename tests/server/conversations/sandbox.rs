//! Each class of Redis's published Lua advisories, and the limits of the sandbox.

use std::collections::BTreeSet;

use crate::script::Conversation;

/// Each script must get a reply that holds the text, and leave the server and Lua in order.
#[track_caller]
fn assert_contained(cases: &[(&str, &str)]) {
    let mut conversation = Conversation::new("lua-memory-limit 16mb");
    let client = conversation.client('1');
    for (script, expected) in cases {
        let reply = client.call(&["EVAL", script, "0"]).to_string();
        assert!(reply.contains(expected), "{script}\n  got {}", &reply[..reply.len().min(300)]);
        assert_eq!(
            client.call(&["EVAL", "return ('a'):rep(2) .. math.floor(1.5)", "0"]).text(),
            "aa1"
        );
    }
}

#[test]
fn nothing_reaches_files_processes_or_the_interpreter() {
    for name in [
        "io", "require", "package", "dofile", "loadfile", "debug", "print", "getfenv", "setfenv",
        "newproxy", "module",
    ] {
        assert_contained(&[(&format!("return {name}"), "nonexistent global variable")]);
    }
    assert_contained(&[(
        "return type(os.execute) .. type(os.getenv) .. type(os.exit) .. type(os.remove)",
        "nilnilnilnil",
    )]);
}

#[test]
fn nothing_that_scripts_share_can_be_changed() {
    let scripts = [
        "x = 1",
        "redis = 1",
        "redis.call = 1",
        "rawset(_G, 'x', 1)",
        "rawset(string, 'rep', 1)",
        "table.insert(math, 1)",
        "setmetatable(_G, {})",
        "getmetatable(_G).__index = {}",
        "getmetatable('').__index = {}",
        "getmetatable('').__index.rep = 1",
        "loadstring('x = 1')()",
    ];
    assert_contained(&scripts.map(|script| (script, "Attempt to modify a readonly table")));
    assert_contained(&[(
        "local _, copy = pairs(math) copy.floor = 1 return type(math.floor)",
        "function",
    )]);
}

#[test]
fn bytecode_is_never_loaded() {
    assert_contained(&[
        ("return tostring((loadstring(string.dump(function() end))))", "nil"),
        (
            "local code = string.dump(function() end) return tostring((load(function() local piece = code code = nil return piece end)))",
            "nil",
        ),
        ("\x1bLuaQ", "Error compiling script"),
    ]);
}

#[test]
fn the_interpreter_s_own_overflows_are_out_of_reach() {
    assert_contained(&[
        ("return unpack({1, 2, 3}, -2147483648, 2147483647)", "too many results to unpack"),
        ("return unpack({1, 2, 3}, 0, 2147483647)", "too many results to unpack"),
        ("return string.find(('a'):rep(300000), ('a?'):rep(300000))", "pattern too complex"),
        ("return string.find(('a'):rep(8000), ('a?'):rep(8000))", "1"),
        ("local function f() return (('x'):gsub('.', f)) end return f()", "stack overflow"),
        ("local function f() return 1 + f() end return f()", "stack overflow"),
        (
            "local pieces, n = {'r', 'eturn ', '7'}, 0 return load(function() n = n + 1 collectgarbage() return pieces[n] end)()",
            "7",
        ),
    ]);
}

#[test]
fn memory_and_replies_are_bounded() {
    assert_contained(&[
        ("local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(1000) .. i end", "not enough memory"),
        ("return ('x'):rep(2^30)", "not enough memory"),
        ("local t = {} t[1] = t return t", "-ERR reached lua stack limit"),
        (
            "local t = {('x'):rep(100000)} for _ = 1, 60 do t = {t, t} end return t",
            "larger than lua-memory-limit",
        ),
    ]);
}

#[test]
fn the_memory_limit_binds_every_function_that_makes_values() {
    let scripts = [
        "return cjson.decode('[' .. ('{},'):rep(1e6) .. '1]')",
        "return cjson.decode('[' .. ('1,'):rep(2e6) .. '1]')",
        "local t = {('x'):rep(1e6)} for _ = 1, 5 do t = {t, t} end return cjson.encode(t)",
        "return cmsgpack.unpack('\\221\\0\\15\\66\\64' .. ('\\144'):rep(1e6))",
        "local t = {('x'):rep(1e6)} for _ = 1, 5 do t = {t, t} end return cmsgpack.pack(t)",
        "local s = ('x'):rep(3e6) return struct.pack('ssssss', s, s, s, s, s, s)",
        "redis.call('setrange', 'big', 2e7, 'x') return redis.pcall('get', 'big')",
        "local t = {} for i = 1, 1e6 do t[i] = cjson.new() end",
        "error(select(2, loadstring(('f{}'):rep(1e6))))",
    ];
    assert_contained(&scripts.map(|script| (script, "not enough memory")));
}

#[test]
fn the_memory_limit_outlasts_a_function_s_end_or_error() {
    for call in ["cjson.decode, '[1]'", "cjson.decode, '[1'", "redis.call, 'x'", "loadstring, '('"]
    {
        let script = format!("pcall({call}) return #('x'):rep(2^25)");
        assert_contained(&[(&script, "not enough memory")]);
    }
}

#[test]
fn the_libraries_work_on_the_fullest_stacks() {
    let deepest = "local json = ('['):rep(1000) .. '7' .. (']'):rep(1000)
        local function work()
            local same = cjson.encode(cjson.decode(json)) == json
            return tostring(same) .. type(cmsgpack.unpack(('\\145'):rep(1000) .. '\\7'))
        end
        local function descend(levels)
            return levels == 0 and work() or (('x'):gsub('.', function() return descend(levels - 1) end))
        end";
    let widest = "local t = {} for i = 1, 7990 do t[i] = {i} end";
    assert_contained(&[
        (&format!("{deepest} return descend(190)"), "truetable"),
        (&format!("{deepest} return coroutine.wrap(work)()"), "truetable"),
        (&format!("{widest} return #cmsgpack.pack(unpack(t))"), "31578"),
        ("return coroutine.wrap(function() return loadstring('return 42')() end)()", "42"),
    ]);
}

#[test]
fn error_texts_and_grown_stacks_count_towards_the_memory_limit() {
    let errors = "local kept, text = {}, ('x'):rep(1e6)
        for i = 1, 100 do kept[i] = false end
        for i = 1, 100 do text = select(2, pcall(cjson.encode_keep_buffer, text)) kept[i] = text end
        return math.floor(collectgarbage('count') / 1024) <= 16 and 'within'";
    let stacks = "local ones, threads = ('\\1'):rep(7900), {}
        local function work() cmsgpack.unpack(ones) coroutine.yield() end
        for i = 1, 500 do threads[i] = coroutine.wrap(work) end
        for i = 1, 500 do threads[i]() end";
    let doubling = "return #cjson.decode('[' .. ('1,'):rep(2^19) .. '1]')";
    assert_contained(&[
        (errors, "within"),
        (stacks, "not enough memory"),
        (doubling, "not enough memory"),
    ]);
}

#[test]
fn an_error_in_error_handling_needs_no_memory() {
    // The early protected calls let the recursion reach twice its usual depth, where Lua gives up.
    let script = "local chain, slots = nil, {false, false, false, false}
        local function fill_coarsely() while true do chain = {chain} end end
        local function fill_finely() for i = 1, 4 do slots[i] = '~' .. i end end
        local function descend(depth)
            if depth < 20100 then pcall(type, 1) end
            if depth == 39900 then collectgarbage() pcall(fill_coarsely) pcall(fill_finely) end
            return 1 + descend(depth + 1)
        end
        return descend(1)";
    // Whether the script gets that far depends on the last few bytes.
    let errors = BTreeSet::from_iter((0..72).step_by(8).map(|spare| {
        let mut conversation =
            Conversation::new(&format!("lua-memory-limit {}", (16 << 20) + spare));
        conversation.client('1').call(&["EVAL", script, "0"]).text().to_owned()
    }));
    assert!(errors.contains("ERR error in error handling"), "{errors:?}");
}

#[test]
fn a_reply_takes_time_only_for_what_it_holds() {
    let script = "local large = {} for i = 1, 2e5 do large[i] = 1 end large.ok = 'fine'
        local t = {} for i = 1, 1e5 do t[i] = large end return t";
    assert_contained(&[(script, "fine")]);
}

#[test]
fn there_is_no_cap_on_loaded_scripts_or_functions() {
    let mut conversation = Conversation::new("");
    let client = conversation.client('1');
    let mut load = |number| client.call(&["SCRIPT", "LOAD", &format!("return {number}")]);
    let last =
        (1..=9000).map(|number| load(number).text().to_owned()).fold(String::new(), |_, sha| sha);
    client.expect(&format!("EVALSHA {last} 0"), "9000");

    let library = "#!lua name=many
        for i = 1, 9000 do redis.register_function('f' .. i, function() return i end) end";
    assert_eq!(client.call(&["FUNCTION", "LOAD", library]).text(), "many");
    client.expect("FCALL f9000 0", "9000");
}

#[test]
fn a_library_that_fails_to_load_leaves_its_memory_free() {
    let mut conversation = Conversation::new("lua-memory-limit 16mb");
    let client = conversation.client('1');
    let good = "#!lua name=good
        redis.register_function('large', function() return #('x'):rep(4e6) end)";
    // In few steps, since a load has a time limit too.
    let greedy = "#!lua name=greedy
        local chain, text = nil, 'x'
        for _ = 1, 20 do text = text .. text end
        redis.register_function('holder', function() return chain end)
        while true do text = text .. 'x' chain = {chain, text} end";
    assert_eq!(client.call(&["FUNCTION", "LOAD", good]).text(), "good");
    assert!(client.call(&["FUNCTION", "LOAD", greedy]).text().contains("not enough memory"));
    client.expect("FCALL large 0", "4000000");
}
