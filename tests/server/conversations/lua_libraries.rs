use crate::script::converse;

#[test]
fn json_numbers_have_fourteen_digits() {
    converse(
        r#"
        EVAL "local o = cjson.decode(ARGV[1]); return 'order:' .. o.n" 0 '{"n":58}'  -> "order:58"
        EVAL "return cjson.encode(cjson.decode(ARGV[1]))" 0 '[58,58.0,0.25,1700000000123,1700000000123456,"a/b"]'  -> "[58,58,0.25,1700000000123,1.7000000001235e+15,\"a\\/b\"]"
        EVAL "return cjson.encode({1/3, 1e-5, 1e14})" 0  -> "[0.33333333333333,1e-05,1e+14]"
        EVAL "return cjson.decode('[0x1f, +1]')" 0       -> [31, 1]
        EVAL "return cjson.encode(1/0)" 0                -> -ERR user_script:1: Cannot serialise number: must not be NaN or Inf...
    "#,
    );
}

#[test]
fn json_strings_are_bytes() {
    converse(
        r#"
        EVAL "return cjson.encode(ARGV[1])" 0 "\xff\x00"          -> "\"\xff\\u0000\""
        EVAL "return cjson.decode(ARGV[1])" 0 "\"\xff\\u00e9\""   -> "\xff\xc3\xa9"
        EVAL "return cjson.decode(ARGV[1])" 0 '"\ud83d"'          -> -ERR user_script:1: Expected value but found invalid unicode escape code at character 2...
    "#,
    );
}

#[test]
fn keys_decide_between_array_and_object() {
    converse(
        r#"
        EVAL "return cjson.encode(cjson.decode('[]'))" 0          -> "{}"
        EVAL "return cjson.encode({[3] = cjson.null})" 0          -> "[null,null,null]"
        EVAL "return cjson.encode({[11] = 1})" 0                  -> -ERR user_script:1: Cannot serialise table: excessively sparse array...
        EVAL "return cjson.encode_sparse_array(true)" 0           -> 1
        EVAL "return cjson.encode({[11] = 1})" 0                  -> "{\"11\":1}"
        EVAL "return cjson.decode_array_with_array_mt(true)" 0    -> 1
        EVAL "return cjson.encode(cjson.decode('[]'))" 0          -> "[]"
        EVAL "getmetatable(cjson.decode('[]')).x = 1" 0           -> -ERR user_script:1: Attempt to modify a readonly table...
    "#,
    );
}

#[test]
fn messagepack_takes_the_shortest_form() {
    converse(
        r#"
        EVAL "local o = cmsgpack.unpack(ARGV[1]); return {o.tries, o.tag, 'at:' .. o.at, tostring(o.gone)}" 0 "\x84\xa5tries\x03\xa3tag\xa4mail\xa2at\xcbBx\xbc\xfeV\x87\xb0\x00\xa4gone\xc0"  -> [3, "mail", "at:1700000000123", "nil"]
        EVAL "return cmsgpack.pack({7, -2, 300, 1.5, 0.1, 'ab', true})" 0  -> "\x97\x07\xfe\xcd\x01,\xca?\xc0\x00\x00\xcb?\xb9\x99\x99\x99\x99\x99\x9a\xa2ab\xc3"
        EVAL "return cmsgpack.pack({})" 0                          -> "\x90"
        EVAL "return cmsgpack.pack({id = 70000})" 0                -> "\x81\xa2id\xce\x00\x01\x11p"
        EVAL "return {cmsgpack.unpack_one('abc', 1)}" 0            -> [2, 98]
        EVAL "return {cmsgpack.unpack_limit('abc', 5, 1)}" 0       -> [-1, 98, 99]
        EVAL "cmsgpack.unpack(ARGV[1])" 0 "\xdd\xff\xff\xff\xff"   -> -ERR user_script:1: Missing bytes in input...
    "#,
    );
}

#[test]
fn bits_and_structures() {
    converse(
        r#"
        EVAL "return {bit.tobit(2^32 + 1), bit.bxor(1, 2, 7), bit.rshift(-1, 28)}" 0  -> [1, 4, 15]
        EVAL "return bit.tohex(65535, -2147483648)" 0              -> "0000FFFF"
        EVAL "return bit.band(1, {})" 0                            -> -ERR user_script:1: bad argument #2 to 'band' (number expected, got table)...
        EVAL "return struct.pack('>Hs<i3', 258, 'a', -2)" 0        -> "\x01\x02a\x00\xfe\xff\xff"
        EVAL "return {struct.unpack('Bc0', ARGV[1])}" 0 "\x02abc"  -> ["ab", 4]
        EVAL "return struct.size('!bd')" 0                         -> 16
        EVAL "struct.pack('>I2147483648', 1)" 0                    -> -ERR user_script:1: integral size overflow...
        EVAL "struct.unpack('bc0', ARGV[1])" 0 "\xffabc"           -> -ERR user_script:1: bad argument #2 to 'unpack' (data string too short)...
        EVAL "struct.unpack('!d', 'abc', -1)" 0                    -> -ERR user_script:1: bad argument #2 to 'unpack' (data string too short)...
    "#,
    );
}

#[test]
fn no_setting_allows_deeper_nesting() {
    converse(
        r#"
        EVAL "return {cjson.encode_max_depth(1e9), cjson.decode_max_depth(1e9)}" 0  -> [1000000000, 1000000000]
        EVAL "return #cjson.encode(cjson.decode(ARGV[1]:rep(1000) .. 1 .. ('}'):rep(1000)))" 0 '{"a":'  -> 6001
        EVAL "cjson.decode(('['):rep(1e6))" 0                      -> -ERR user_script:1: Found too many nested data structures (1001) at character 1001...
        EVAL "local t = {} t.t = t cjson.encode(t)" 0              -> -ERR user_script:1: Cannot serialise, excessive nesting (1001)...
        EVAL "local t = {} t[1] = t return #cmsgpack.pack(t)" 0    -> 17
        EVAL "cmsgpack.unpack(ARGV[1]:rep(1e6))" 0 "\x81\xa1k"     -> -ERR user_script:1: stack overflow (too many nested tables)...
    "#,
    );
}

#[test]
fn results_are_bounded() {
    converse(
        r#"
        EVAL "return select('#', cmsgpack.unpack(ARGV[1]:rep(7900)))" 0 "\xa1a"  -> 7900
        EVAL "cmsgpack.unpack(ARGV[1]:rep(7901))" 0 "\xa1a"        -> -ERR user_script:1: stack overflow (too many return values...
        EVAL "cmsgpack.unpack(ARGV[1]:rep(7899) .. ARGV[2]:rep(999))" 0 "\xa1a" "\x91"  -> -ERR user_script:1:...
        EVAL "struct.unpack(('c'):rep(9000), ('a'):rep(9000))" 0   -> -ERR user_script:1: stack overflow (too many results)...
        EVAL "local t = ('x'):rep(2^20) for i = 1, 15 do t = {t, t, t} end cmsgpack.pack(t)" 0  -> -ERR user_script:1: resulting string too large...
    "#,
    );
}
