//! A deferred command's walk over a database, in bounded steps between which others are served.
//!
//! It meets every key that exists from its start to its end, and perhaps some that come or go.

use std::sync::Arc;

use super::call::Call;
use super::table::Command;
use super::{Instance, Session, admission, dispatch};
use crate::keyspace::{Entry, Transaction};
use crate::resp::{OwnedRequest, Result};

/// How many keys are looked at under one set of locks: about 100 microseconds' work.
const STEP: usize = 256;

type Keys = Vec<Box<[u8]>>;

pub struct Sweep {
    instance: Arc<Instance>,
    /// Stands in for the caller's.
    session: Session,
    command: &'static Command,
    request: OwnedRequest,
    /// `None` once the walk is over.
    cursor: Option<u64>,
}

impl Sweep {
    pub fn new(call: &Call) -> Self {
        let mut session =
            Session::new(call.session.client.clone(), call.session.account.clone(), true);
        session.database = call.session.database;
        Self {
            instance: call.instance.shared(),
            session,
            command: call.command,
            request: call.args.request().to_owned(),
            cursor: Some(0),
        }
    }

    /// Returns the wanted keys among the next few, or `None` at the end. `change` gets them first,
    /// under the locks under which they were chosen.
    pub async fn step(
        &mut self,
        is_wanted: impl Fn(&Entry) -> bool,
        change: impl FnOnce(&mut Transaction, &[Box<[u8]>]),
    ) -> Result<Option<Keys>> {
        let Some(cursor) = self.cursor else { return Ok(None) };
        let instance = self.instance.clone();
        tokio::task::yield_now().await;
        let token = instance.keyspace.token_for_writing().await;

        let mut txn = Transaction::new(&instance.keyspace, instance.config());
        txn.grant(token);
        assert!(txn.lock_on_demand().is_ok(), "it has the token");
        // The user's rules, or the server's state, may have changed since the last step.
        admission::admit(
            &instance,
            txn.config(),
            &self.session,
            self.command,
            self.request.borrow(),
            instance.keyspace.gates.raised(),
        )?;
        txn.begin_command(self.session.client.id, self.session.database, false);
        let mut keys = Keys::new();
        let next = txn.scan(cursor, STEP, true, |entry| {
            keys.extend(is_wanted(entry).then(|| entry.key().into()));
        });
        change(&mut txn, &keys);
        if txn.has_ready_keys() {
            dispatch::serve_waiters(&instance, &mut txn);
        }
        txn.finish();
        self.cursor = next.ok().filter(|&next| next != 0);
        Ok(Some(keys))
    }
}
