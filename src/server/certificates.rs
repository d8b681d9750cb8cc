//! `tls-auto-reload-interval`: picks up renewed certificates without a command.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::Instance;
use crate::tls;

pub async fn reload_forever(instance: Arc<Instance>) {
    let mut settings = instance.settings.subscribe();
    loop {
        let interval = settings.borrow().tls.reload_interval;
        let is_changed = settings.wait_for(|config| config.tls.reload_interval != interval);
        let wait = interval.unwrap_or(Duration::MAX);
        if tokio::time::timeout(wait, is_changed).await.is_err() {
            reload(&instance).await;
        }
    }
}

async fn reload(instance: &Instance) {
    let config = instance.config();
    crate::workers::hand_over();
    match tls::acceptor(&config) {
        Ok(acceptor) => {
            // CONFIG SET holds the token too. If it ran meanwhile, these settings are out of date.
            let _token = instance.keyspace.token().await;
            if Arc::ptr_eq(&config, &instance.config()) {
                *instance.service::<crate::tls::CurrentAcceptor>().0.lock() = acceptor;
            }
        }
        Err(problem) => tracing::warn!("{problem}. The certificates in use stay."),
    }
}
