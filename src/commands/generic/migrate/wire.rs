//! A blocking connection, with TLS or without, on which nothing waits past a deadline.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::tls::BlockingStream;
use crate::workers;

/// A nearby server answers within this time. To go to sleep for less, and to wake another thread for
/// this one's clients, would take longer than the wait.
const PROMPTLY: Duration = Duration::from_micros(200);

pub trait Duplex: Read + Write {}
impl<T: Read + Write> Duplex for T {}

pub enum Wire {
    Plain(TimedSocket),
    Tls(BlockingStream<TimedSocket>),
}

impl Wire {
    /// Whether the other end has neither closed the connection nor sent anything unasked.
    pub fn is_quiet(&self) -> bool {
        let TimedSocket { socket, .. } = match self {
            Self::Plain(socket) => socket,
            Self::Tls(stream) => stream.get_ref(),
        };
        socket.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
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
        if let Self::Tls(stream) = self {
            stream.get_mut().deadline = Instant::now();
            let _ = stream.shutdown();
        }
    }
}

/// The deadline is kept below TLS, where one read from above may be many.
pub struct TimedSocket {
    /// It is non-blocking, except during a long wait.
    socket: TcpStream,
    deadline: Instant,
}

impl TimedSocket {
    pub fn new(socket: TcpStream, deadline: Instant) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        socket.set_nonblocking(true).map(|()| Self { socket, deadline })
    }

    fn patiently(
        &self,
        mut attempt: impl FnMut(&TcpStream) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let (Self { socket, deadline }, started) = (self, Instant::now());
        let mut outcome = attempt(socket);
        while let Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) =
            outcome.as_ref().map_err(io::Error::kind)
        {
            let time_left = time_until(*deadline)?;
            if started.elapsed() < PROMPTLY {
                std::thread::yield_now();
                outcome = attempt(socket);
                continue;
            }
            workers::hand_over();
            socket.set_read_timeout(Some(time_left))?;
            socket.set_write_timeout(Some(time_left))?;
            socket.set_nonblocking(false)?;
            outcome = attempt(socket);
            socket.set_nonblocking(true)?;
        }
        time_until(*deadline).and(outcome)
    }
}

impl Read for TimedSocket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.patiently(|mut socket| socket.read(buffer))
    }
}

impl Write for TimedSocket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.patiently(|mut socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}

pub fn time_until(deadline: Instant) -> io::Result<Duration> {
    deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut.into())
}
