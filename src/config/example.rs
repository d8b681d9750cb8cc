//! Writes `redis.conf.example` from the table of directives.

use super::rewrite::line_for;
use super::settings::DirectiveTable;
use super::syntax::Syntax;

const INTRODUCTION: &str = "\
# Every directive that Ruddle acts on, at its default. Start with: ruddle redis.conf
# Each is also a variable (RUDDLE_PORT=6380), which overrides the file, and a flag
# (ruddle --port 6380), which overrides both.
# Sizes take units: 1k is 1000 bytes, 1kb is 1024, and likewise m, mb, g and gb.
#
# Four more lines have no default:
#   include PATH             reads another file here; its name may be a pattern such as *.conf
#   loadmodule PATH ARG...   is taken if it names a module that is built in, such as redisbloom.so
#   user NAME RULE...        declares a user, with the rules of ACL SETUSER
#   rename-command OLD NEW   gives a command another name, or removes it if NEW is \"\"
";

const CONCLUSION: &str = "
# These stop start-up: any other loadmodule, sentinel, bind-source-addr with an address, and
# import-mode yes.
#
# Every other directive of Redis 8.8 and Valkey 9.1 is accepted and has no effect. The log names
# each one that you change from its default.
";

/// The text of `redis.conf.example`.
pub fn example(directives: DirectiveTable) -> String {
    let mut text = String::from(INTRODUCTION);
    for directive in directives.all().iter().filter(|directive| directive.apply.is_some()) {
        text += "\n";
        text.extend(directive.help.lines().map(|line| format!("# {line}\n")));
        if let Syntax::Choice(choices) = directive.syntax {
            text += &format!("# One of: {}.\n", choices.replace(' ', ", "));
        }
        text += &String::from_utf8_lossy(&line_for(directive, directive.default.as_bytes()));
    }
    text + CONCLUSION
}
