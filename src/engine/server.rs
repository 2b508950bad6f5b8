//! All that the engine knows of the world.

use crate::base::time::Millis;
use crate::revocation::{Slot, Store};
use crate::token::Fetch;

/// The process around the data.
pub trait Node {
    fn now(&self) -> Millis;
    /// The `maxmemory-policy`, if it is one that deletes keys and there is a `maxmemory`.
    fn evicting_policy(&self) -> Option<String>;
    fn is_replica(&self) -> bool;
    /// Whether it is a replica whose link to its primary is down, or was never up.
    fn is_cut_off(&self) -> bool;
    /// A cluster node's slots, in order. `None` while the cluster is down.
    fn own_slots(&self) -> Option<Vec<u16>>;
    /// Whether a write outside any command would be replicated now.
    fn may_write(&self) -> bool;
    /// Whether all keys of the slot are on this node.
    fn holds_whole_slot(&self, slot: &Slot) -> bool;
    /// A token has named a key that the realm's key URL may have gained.
    fn request_key(&self, realm: &str, kid: &str);
    fn fetch_for(&self, realm: &str, kid: &str) -> Option<Fetch>;
    /// Why the realm's last fetch failed, if it did.
    fn fetch_error(&self, realm: &str) -> Option<String>;
    /// The ACL user who sent the command.
    fn user(&self) -> Option<String>;
    /// Whether the data comes so near to `maxmemory` that the rest must be kept for revocations.
    fn is_short_of_memory(&self) -> bool;
    fn warn(&self, message: &str);
}

pub trait Server: Store + Node {}

impl<S: Store + Node> Server for S {}
