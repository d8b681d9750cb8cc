//! The directives of the one-node cluster, the test clock and the metrics.

use std::net::IpAddr;

use super::directive::DirectiveOf;
use super::syntax::Permission;

const LONGEST_HOSTNAME: usize = 255;

#[derive(Clone, Default)]
pub struct Extras {
    pub cluster: ClusterSettings,
    pub clock_command: Permission,
    /// 0 means none.
    pub metrics_port: u16,
    /// Set by no directive.
    pub is_embedded: bool,
}

/// An empty name, or a port of 0, is not announced.
#[derive(Clone, Default)]
pub struct ClusterSettings {
    pub is_enabled: bool,
    pub ip: String,
    pub hostname: String,
    pub port: u16,
    pub tls_port: u16,
    pub bus_port: u16,
    pub preferred_endpoint: EndpointType,
}

/// What cluster clients are told to connect to.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum EndpointType {
    #[default]
    Ip,
    Hostname,
    /// Wherever they sent the question.
    Unknown,
}

type Directive = DirectiveOf<Extras>;

pub fn directives() -> Vec<Directive> {
    [cluster(), development()].into_iter().flatten().collect()
}

fn cluster() -> Vec<Directive> {
    vec![
        Directive::words("cluster-enabled", "no", cluster_mode)
            .immutable()
            .sets(|settings, value| settings.cluster.is_enabled = value.text == b"single")
            .help("single: be a cluster of one node, which owns every slot. Ruddle refuses yes."),
        Directive::words("cluster-announce-ip", "", ip_or_hostname)
            .sets(|settings, value| settings.cluster.ip = value.words().concat())
            .help("The address that cluster clients are given. Empty: the one that they reached."),
        Directive::words("cluster-announce-hostname", "", hostname)
            .sets(|settings, value| settings.cluster.hostname = value.words().concat())
            .help("The host name that they are given."),
        Directive::choice("cluster-preferred-endpoint-type", "ip", "ip hostname unknown-endpoint")
            .sets(|settings, value| {
                settings.cluster.preferred_endpoint = match &*value.text {
                    b"ip" => EndpointType::Ip,
                    b"hostname" => EndpointType::Hostname,
                    _ => EndpointType::Unknown,
                }
            })
            .help("Which of the two they should connect to."),
        Directive::integer("cluster-announce-port", "0", 0..=65535)
            .sets(|settings, value| settings.cluster.port = value.number as u16)
            .help("The port that they are given. 0: port."),
        Directive::integer("cluster-announce-tls-port", "0", 0..=65535)
            .sets(|settings, value| settings.cluster.tls_port = value.number as u16)
            .help("The same for clients that use TLS. 0: tls-port."),
        Directive::integer("cluster-announce-bus-port", "0", 0..=65535)
            .sets(|settings, value| settings.cluster.bus_port = value.number as u16)
            .help("The bus port that CLUSTER NODES shows. Nothing listens there."),
    ]
}

fn development() -> Vec<Directive> {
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

fn cluster_mode(words: &[&str], _current: &str) -> Result<String, String> {
    let mode = words.join(" ").to_ascii_lowercase();
    match &*mode {
        "no" | "single" => Ok(mode),
        "yes" => Err("Ruddle cannot form a cluster of several nodes; 'cluster-enabled single' \
                      gives a ready cluster of one"
            .into()),
        _ => Err("argument must be 'no' or 'single'".into()),
    }
}

fn ip_or_hostname(words: &[&str], current: &str) -> Result<String, String> {
    match words {
        [ip] if ip.parse::<IpAddr>().is_ok() => Ok((*ip).into()),
        _ => hostname(words, current),
    }
}

fn hostname(words: &[&str], _current: &str) -> Result<String, String> {
    let name = words.join(" ");
    if name.len() > LONGEST_HOSTNAME {
        return Err(format!("Hostnames must be less than {} characters", LONGEST_HOSTNAME + 1));
    }
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte)) {
        return Err("Hostnames may only contain alphanumeric characters, hyphens or dots".into());
    }
    Ok(name)
}
