//! What a client's connection and a replica's link share: a stream of bytes, with or without TLS.

use std::io;
use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use socket2::{Socket, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::config::Config;

pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

/// Ends a stream in the proper way, if that needs no waiting. TLS then sends its close_notify.
pub fn close(stream: &mut Box<dyn Transport>) {
    let _ = Pin::new(stream).poll_shutdown(&mut Context::from_waker(Waker::noop()));
}

pub fn tune_tcp(socket: &Socket, config: &Config) -> io::Result<()> {
    socket.set_tcp_nodelay(true)?;
    let Some(silence) = config.tcp_keepalive else { return Ok(()) };
    // Linux refuses a longer time.
    let silence = silence.min(Duration::from_secs(i16::MAX as u64));
    let interval = (silence / 3).max(Duration::from_secs(1));
    socket.set_tcp_keepalive(
        &TcpKeepalive::new().with_time(silence).with_interval(interval).with_retries(3),
    )
}
