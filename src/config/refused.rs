//! Directives that Ruddle does not act on, and that it would be unsafe to ignore. Each takes only
//! its default.

use super::settings::Directive;

pub fn directives() -> Vec<Directive> {
    vec![
        Directive::text("bind-source-addr", "").refused(
            "Ruddle leaves the source of its connections to the system's routes; remove this",
        ),
        Directive::switch("import-mode", "no").refused(
            "Ruddle would go on expiring and evicting keys during the import; use REPLICAOF",
        ),
    ]
}
