//! The addresses that one client is given for the nodes.

use std::net::{Ipv4Addr, SocketAddr};

use super::message::Address;
use crate::client::Client;
use crate::config::{ClusterSettings, Config, EndpointType};

pub struct Viewpoint<'a> {
    settings: &'a ClusterSettings,
    /// The IP at which the client has reached this node.
    reached: String,
    uses_tls: bool,
}

impl<'a> Viewpoint<'a> {
    pub fn of(client: &Client, config: &'a Config) -> Self {
        let reached = client.endpoint.local_address.parse::<SocketAddr>().ok();
        Self {
            settings: &config.cluster,
            reached: reached.map_or(Ipv4Addr::LOCALHOST.into(), |it| it.ip()).to_string(),
            uses_tls: reached.map_or(config.port == 0, |reached| reached.port() == config.tls.port),
        }
    }

    pub fn ip<'b>(&'b self, address: &'b Address) -> &'b str {
        let ip =
            if self.settings.local.is_some() { &self.settings.announced.ip } else { &*address.ip };
        // A Redis that has met no other node gives an empty address, which ioredis cannot use.
        let has_ports = address.port != 0 || address.tls_port != 0;
        if ip.is_empty() && has_ports { &self.reached } else { ip }
    }

    /// The one of the client's own kind, with or without TLS.
    pub fn port(&self, address: &Address) -> u16 {
        address.client_port(self.uses_tls)
    }

    /// What the client is to connect to. `None` means wherever it sent the question.
    pub fn endpoint<'b>(&'b self, address: &'b Address, hostname: &'b str) -> Option<&'b str> {
        match self.settings.preferred_endpoint {
            EndpointType::Ip => Some(self.ip(address)),
            EndpointType::Hostname if hostname.is_empty() => Some("?"),
            EndpointType::Hostname => Some(hostname),
            EndpointType::Unknown => None,
        }
    }
}
