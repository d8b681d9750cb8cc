use crate::script::{converse, converse_with};

#[test]
fn clients_can_tell_which_modules_there_are() {
    converse(
        r#"
        MODULE LIST                -> [["name", "bf", "ver", 80800, "path", "", "args", []]...
        COMMAND DOCS bf.card       -> ["bf.card", ["summary", "Returns how many items a bloom filter has taken as new.", "since", "2.4.4", "group", "module", "module", "bf", ...
        COMMAND INFO bf.card       -> [["bf.card", 2, [readonly, module, fast], ...
    "#,
    );
}

#[test]
fn a_line_that_loads_a_built_in_module_gives_its_settings() {
    converse_with(
        "loadmodule /usr/local/lib/redis/modules/redisbloom.so error_rate 0.02 INITIAL_SIZE 7",
        r#"
        CONFIG GET bf-error-rate   -> ["bf-error-rate", "0.02"]
        CONFIG GET bf-initial-size -> ["bf-initial-size", "7"]
    "#,
    );
}
