//! A blocking connection, with TLS or without, on which nothing waits past a deadline.

use std::io::{self, ErrorKind, Read, Write};
use std::mem::MaybeUninit;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use socket2::SockRef;

use crate::config::Config;
use crate::tls::{self, BlockingStream};

pub trait Duplex: Read + Write {}
impl<T: Read + Write> Duplex for T {}

pub enum Wire {
    Plain(TimedSocket),
    Tls(BlockingStream<TimedSocket>),
}

impl Wire {
    pub fn plain(socket: TcpStream, deadline: Instant) -> Self {
        Self::Plain(TimedSocket { socket, deadline })
    }

    pub fn tls(
        socket: TcpStream,
        deadline: Instant,
        host: &str,
        config: &Config,
    ) -> io::Result<Self> {
        tls::connect_blocking(config, host, TimedSocket { socket, deadline }).map(Self::Tls)
    }

    /// Whether the other end has neither closed the connection nor sent anything unasked.
    pub fn is_quiet(&self) -> bool {
        let TimedSocket { socket, .. } = match self {
            Self::Plain(socket) => socket,
            Self::Tls(stream) => stream.get_ref(),
        };
        let (room, flags) = (&mut [MaybeUninit::uninit()], libc::MSG_PEEK | libc::MSG_DONTWAIT);
        let peeked = SockRef::from(socket).recv_with_flags(room, flags);
        peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    /// The stream, whose reads and writes fail from that time on.
    pub fn until(&mut self, deadline: Instant) -> &mut dyn Duplex {
        match self {
            Self::Plain(socket) => {
                socket.deadline = deadline;
                socket
            }
            Self::Tls(stream) => {
                stream.get_mut().deadline = deadline;
                stream
            }
        }
    }
}

impl Drop for Wire {
    /// Sends close_notify, or the target would log an error. It does not wait for room to do so.
    fn drop(&mut self) {
        if let Self::Tls(stream) = self
            && stream.get_ref().socket.set_nonblocking(true).is_ok()
        {
            stream.get_mut().deadline = Instant::now() + Duration::from_secs(1);
            let _ = stream.shutdown();
        }
    }
}

/// The deadline is kept below TLS, where one read from above may be many.
pub struct TimedSocket {
    socket: TcpStream,
    deadline: Instant,
}

impl Read for TimedSocket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        despite_signals(|| {
            self.socket.set_read_timeout(Some(time_until(self.deadline)?))?;
            self.socket.read(buffer)
        })
    }
}

impl Write for TimedSocket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        despite_signals(|| {
            self.socket.set_write_timeout(Some(time_until(self.deadline)?))?;
            self.socket.write(bytes)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}

pub fn time_until(deadline: Instant) -> io::Result<Duration> {
    deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut.into())
}

fn despite_signals(mut attempt: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
