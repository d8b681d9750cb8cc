//! `metrics-port`: an HTTP server for `/metrics` and `/healthz`.

mod exposition;
mod names;
mod timings;

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::listener::{Listener, PAUSE_AFTER_FAILURE};
use super::probe::{check_health, report};
use crate::config::Config;
use crate::engine::Instance;

const LONGEST_CONNECTION: Duration = Duration::from_secs(5);
const MOST_REQUEST_BYTES: usize = 16 * 1024;

const PLAIN_TEXT: HeaderValue =
    HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");

/// The sockets of the metrics port, if there is one.
pub struct MetricsPort(Vec<std::net::TcpListener>);

impl MetricsPort {
    pub fn bind(config: &Config) -> io::Result<Self> {
        let listeners = Listener::on_ports(&[(config.extras.metrics_port, false)], config)?;
        listeners.iter().map(Listener::to_tcp).collect::<io::Result<_>>().map(Self)
    }

    /// Call it within the runtime.
    pub fn serve(self, instance: &Arc<Instance>) {
        for listener in self.0 {
            let instance = instance.clone();
            let report = |error: &io::Error| tracing::error!("Cannot serve metrics: {error}");
            tokio::spawn(
                async move { accept_forever(listener, instance).await.inspect_err(report) },
            );
        }
    }
}

async fn accept_forever(
    listener: std::net::TcpListener,
    instance: Arc<Instance>,
) -> io::Result<()> {
    let (listener, room) = (
        TcpListener::from_std(listener)?,
        Arc::new(Semaphore::new(crate::descriptors::MOST_METRICS_CONNECTIONS)),
    );
    while let Ok(place) = room.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            continue;
        };
        let conversation = converse(stream, instance.clone());
        tokio::spawn(async move {
            let _ = tokio::time::timeout(LONGEST_CONNECTION, conversation).await;
            drop(place);
        });
    }
    Ok(())
}

async fn converse(stream: TcpStream, instance: Arc<Instance>) {
    let instance = &instance;
    let service = service_fn(|request| async move {
        Ok::<_, Infallible>(respond(instance, request.method(), request.uri().path()).await)
    });
    let conversation = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .max_buf_size(MOST_REQUEST_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    if let Err(error) = conversation.await {
        tracing::debug!("Closing a connection to the metrics port: {error}");
    }
}

async fn respond(instance: &Instance, method: &Method, path: &str) -> Response<String> {
    if ![Method::GET, Method::HEAD].contains(method) {
        let mut refusal = response(StatusCode::METHOD_NOT_ALLOWED, "Use GET.\n".into());
        refusal.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
        return refusal;
    }
    let outcome = match path {
        "/metrics" => report(instance).await.map(|info| {
            exposition::from_info(&info) + &exposition::from_timings(timings::timings(instance))
        }),
        "/healthz" => check_health(instance).await.map(|()| "ok\n".into()),
        _ => return response(StatusCode::NOT_FOUND, "There are /metrics and /healthz.\n".into()),
    };
    match outcome {
        Ok(text) => response(StatusCode::OK, text),
        Err(unready) => response(StatusCode::SERVICE_UNAVAILABLE, format!("{unready}\n")),
    }
}

fn response(status: StatusCode, text: String) -> Response<String> {
    let mut response = Response::new(text);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, PLAIN_TEXT);
    response
}
