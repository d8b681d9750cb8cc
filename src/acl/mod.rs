//! Users, their passwords, and what each may do.

mod catalog;
mod file;
mod log;
mod selector;
mod user;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

pub use catalog::{CORE_CATEGORIES, Catalog, CatalogEntry};
pub use log::{Incident, Log, Reason};
pub use selector::{Attempt, Denial, KeyAccess, Proviso, Selector};
pub use user::User;

use crate::config::AclSettings;

pub const DEFAULT_USER: &[u8] = b"default";

/// A user as connections hold it. Its rules may change under them.
pub struct Account {
    pub name: Vec<u8>,
    user: RwLock<User>,
    /// Copies of what every command asks, so that it need not lock.
    is_unrestricted: AtomicBool,
    is_open: AtomicBool,
}

impl Account {
    fn new(name: &[u8], user: User) -> Arc<Self> {
        let account = Self {
            name: name.into(),
            user: RwLock::new(user.clone()),
            is_unrestricted: false.into(),
            is_open: false.into(),
        };
        account.replace(user);
        Arc::new(account)
    }

    /// For a replay, whose commands were allowed when they first ran.
    pub fn unrestricted(catalog: &Catalog) -> Arc<Self> {
        Self::new(b"(superuser)", User::unrestricted(catalog))
    }

    pub fn user(&self) -> RwLockReadGuard<'_, User> {
        self.user.read()
    }

    #[inline]
    pub fn is_unrestricted(&self) -> bool {
        self.is_unrestricted.load(Ordering::Acquire)
    }

    /// Whether it is enabled, and takes any password.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Acquire)
    }

    fn replace(&self, new: User) {
        let mut user = self.user.write();
        self.is_unrestricted
            .store(new.selectors.iter().any(Selector::is_unrestricted), Ordering::Release);
        self.is_open.store(new.is_enabled && new.takes_any_password, Ordering::Release);
        *user = new;
    }
}

pub struct Acl {
    pub catalog: Catalog,
    pub default: Arc<Account>,
    pub log: Mutex<Log>,
    accounts: Mutex<BTreeMap<Vec<u8>, Arc<Account>>>,
}

impl Acl {
    /// With only the default user, who may do everything.
    pub fn new(catalog: Catalog) -> Self {
        let default = Account::new(DEFAULT_USER, User::unrestricted(&catalog));
        let accounts = Mutex::new([(DEFAULT_USER.into(), default.clone())].into());
        Self { catalog, default, log: Mutex::default(), accounts }
    }

    pub fn get(&self, name: &[u8]) -> Option<Arc<Account>> {
        self.accounts.lock().get(name).cloned()
    }

    /// In order of name.
    pub fn all(&self) -> Vec<Arc<Account>> {
        self.accounts.lock().values().cloned().collect()
    }

    pub fn authenticate(&self, name: &[u8], password: &[u8]) -> Option<Arc<Account>> {
        self.get(name).filter(|account| account.user().accepts(password))
    }

    /// Applies all the rules or none, making the user if need be.
    pub fn set_user(
        &self,
        name: &[u8],
        rules: &[impl AsRef<[u8]>],
        settings: &AclSettings,
    ) -> Result<(), String> {
        user::check_name(name)?;
        let mut accounts = self.accounts.lock();
        let mut user = accounts
            .get(name)
            .map_or_else(|| User::new(settings), |account| account.user().clone());
        user.apply_all(rules, &self.catalog, settings)?;
        put(&mut accounts, name, user);
        Ok(())
    }

    /// What `requirepass` does: makes this the default user's only password. Empty means any.
    pub fn require_password(&self, password: &[u8]) {
        let _accounts = self.accounts.lock();
        let mut user = self.default.user().clone();
        user.set_only_password(password);
        self.default.replace(user);
    }

    /// Says whether there was such a user. A connection that still holds it may do nothing.
    pub fn remove(&self, name: &[u8]) -> bool {
        self.accounts
            .lock()
            .remove(name)
            .map(|account| account.replace(User::new(&AclSettings::default())))
            .is_some()
    }

    /// Makes these the only users, besides the default one.
    fn replace_all(&self, users: BTreeMap<Vec<u8>, User>) {
        for gone in self
            .all()
            .iter()
            .filter(|account| account.name != DEFAULT_USER && !users.contains_key(&account.name))
        {
            self.remove(&gone.name);
        }
        let mut accounts = self.accounts.lock();
        users.into_iter().for_each(|(name, user)| put(&mut accounts, &name, user));
    }
}

fn put(accounts: &mut BTreeMap<Vec<u8>, Arc<Account>>, name: &[u8], user: User) {
    match accounts.get(name) {
        Some(account) => account.replace(user),
        None => drop(accounts.insert(name.into(), Account::new(name, user))),
    }
}
