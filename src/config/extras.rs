//! The directives of the test clock and the metrics.

use super::directive::DirectiveOf;
use super::syntax::Permission;

#[derive(Clone, Default)]
pub struct Extras {
    pub clock_command: Permission,
    /// 0 means none.
    pub metrics_port: u16,
    /// Set by no directive.
    pub is_embedded: bool,
}

type Directive = DirectiveOf<Extras>;

pub fn directives() -> Vec<Directive> {
    vec![
        Directive::choice("enable-clock-command", "no", "no yes local")
            .immutable()
            .sets(|settings, value| settings.clock_command = value.permission())
            .help("Who may run CLOCK, which freezes and advances time. Only for tests."),
        Directive::integer("metrics-port", "0", 0..=65535)
            .immutable()
            .sets(|settings, value| settings.metrics_port = value.number as u16)
            .help(
                "The HTTP port for /metrics and /healthz, on the addresses of bind. 0 turns it \
                 off.\n\
                 It asks for no password.",
            ),
    ]
}
