//! The circumstances of a history: its clock, its topology and its realms.

use std::sync::LazyLock;

use testkit::Signer;

/// The key that some tokens are bound to.
pub static HOLDER: LazyLock<Signer> = LazyLock::new(|| Signer::new("EdDSA"));

/// The last hashes to slot 0, which keeps the audit record of a cluster's cutoff.
pub const SUBJECTS: [&str; 3] = ["alice", "bob", "3560"];
/// Theirs. A cluster serves no others, since a loss is written into each.
pub const SLOTS: [u16; 3] = [0, 749, 8955];
/// In a cluster each token's id starts with this hash tag, so one without a subject is served too.
pub const TAG_OF_IDS: &str = SUBJECTS[1];

pub const KEY_FILES: [&str; 2] = ["first", "second"];
/// The second adds the realm `late`.
pub const REALMS_FILES: [&str; 2] = ["few", "more"];

pub fn signer(key_file: &str) -> Signer {
    Signer::with_secret("HS256", key_file.repeat(10))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clock {
    /// Times are seconds apart, and every boundary gets crossed.
    HandSet,
    /// All times keep well away from a boundary, so the speed of the machine does not matter.
    Real,
}

#[derive(Clone, Copy, Debug)]
pub struct World {
    pub clock: Clock,
    pub is_cluster: bool,
    /// Nothing happens that the manual says can revive a token: nobody else writes the keys, ids are
    /// not shared, lifetimes stay as they are, and the clock never steps back.
    pub is_orderly: bool,
}

pub type Settings = Vec<(&'static str, &'static str)>;

impl World {
    /// What differs from the defaults.
    pub fn settings_of(self, realm: &'static str) -> Settings {
        let own: &[_] = match (self.clock, realm) {
            (Clock::HandSet, "default") => &[("max-ttl", "300"), ("default-ttl", "100")],
            (Clock::HandSet, "shop") => &[("max-ttl", "120"), ("leeway", "5")],
            (Clock::HandSet, _) => &[("max-ttl", "300"), ("leeway", "20")],
            (Clock::Real, _) => &[("leeway", "7200")],
        };
        let unique_sessions = if realm == "shop" { "no" } else { "yes" };
        let common = [
            ("key-file", KEY_FILES[0]),
            ("issuer", realm),
            ("logout-audience", "client"),
            ("unique-sessions", unique_sessions),
        ];
        [&common, own].concat()
    }

    /// What stands before a token, or behind the colon of a key's name.
    pub fn braced(self, tag: &str) -> String {
        if self.is_cluster { format!("{{{tag}}}") } else { String::new() }
    }
}

pub fn realms_in(file: &str) -> &'static [&'static str] {
    if file == REALMS_FILES[0] { &["shop"] } else { &["shop", "late"] }
}
