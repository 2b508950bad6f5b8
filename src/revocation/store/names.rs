//! The kinds of key, and their names: `<stem>[/<realm>]:[{<tag>}]<id>`.

use super::slot::{Slot, Slots};
use crate::base::setting::Value;
use crate::token::{Claims, DEFAULT_REALM};

/// Naming, the memo, key events and `JWT.EXPLAIN` all follow from this declaration.
macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident { label: $label:literal, stem: $stem:literal })*) => {
        #[derive(Clone, Copy, Debug, Hash, PartialEq)]
        pub enum Kind { $($(#[$doc])* $kind,)* }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            /// What `JWT.EXPLAIN` calls it.
            pub fn label(self) -> &'static str {
                match self { $(Self::$kind => $label,)* }
            }

            fn stem(self) -> &'static str {
                match self { $(Self::$kind => $stem,)* }
            }
        }
    };
}

kinds! {
    /// A token that was revoked or consumed.
    Token { label: "token", stem: "jwt-blacklist" }
    /// A session that has ended.
    Session { label: "session", stem: "jwt-session" }
    /// A subject's version and ban.
    Subject { label: "subject", stem: "jwt-subject" }
    /// A subject's last logout, for its tokens that name no session.
    Sessionless { label: "sessionless", stem: "jwt-sessionless" }
    /// A subject's started sessions.
    SessionList { label: "devices", stem: "jwt-devices" }
    /// A realm's cutoffs and blocks. A cluster has them in every slot.
    Cutoffs { label: "cutoffs", stem: "jwt-cutoffs" }
    /// The cutoffs on all realms, likewise.
    SharedCutoffs { label: "shared-cutoffs", stem: "jwt-shared-cutoffs" }
    /// Losses, and the settings that revocations depend on. In a cluster any slot can have one.
    Ledger { label: "ledger", stem: "jwt-ledger" }
    /// A logout token that was acted on.
    SeenLogout { label: "seen-logout", stem: "jwt-seen-logout" }
    /// A DPoP proof that was spent.
    SeenProof { label: "proof", stem: "jwt-proof" }
    /// A subject's last audit records.
    History { label: "history", stem: "jwt-history" }
    /// All audit records, of all realms. A cluster has one in every slot.
    Audit { label: "audit", stem: "jwt-audit" }
}

impl Kind {
    /// Those that can speak against a token, and so are read by a check.
    pub const REVOKING: [Self; 7] = [
        Self::Token,
        Self::Session,
        Self::Subject,
        Self::Sessionless,
        Self::SessionList,
        Self::Cutoffs,
        Self::SharedCutoffs,
    ];

    /// Whether it is a string, whose value a `SET` changes without a key event for the module.
    pub fn is_entry(self) -> bool {
        matches!(self, Self::Token | Self::Session | Self::Sessionless)
    }

    fn is_for_all_realms(self) -> bool {
        matches!(self, Self::SharedCutoffs | Self::Ledger | Self::SeenProof | Self::Audit)
    }
}

/// A set of kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Kinds(u16);

impl Kinds {
    pub fn contains(self, kind: Kind) -> bool {
        self.0 & 1 << kind as u8 != 0
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether one of them [is an entry](Kind::is_entry).
    pub fn has_entry(self) -> bool {
        Kind::REVOKING.into_iter().any(|kind| kind.is_entry() && self.contains(kind))
    }

    pub fn insert(&mut self, kind: Kind) {
        self.0 |= 1 << kind as u8;
    }
}

/// What the default realm's token entries start with.
#[derive(Clone, Debug, PartialEq)]
pub struct TokenPrefix(String);

impl Default for TokenPrefix {
    fn default() -> Self {
        Self(format!("{}:", Kind::Token.stem()))
    }
}

impl Value for TokenPrefix {
    fn parse(text: &str) -> Result<Self, String> {
        let overlaps = |other: &str| other.starts_with(text) || text.starts_with(other);
        let starts = |kind: &Kind| [':', '/'].map(|end| format!("{}{end}", kind.stem()));
        let mut taken =
            Kind::ALL.iter().flat_map(starts).filter(|start| *start != Self::default().0);
        match taken.find(|other| overlaps(other)) {
            _ if text.is_empty() || text.contains('{') => {
                Err("expected some text, without {".into())
            }
            Some(other) => Err(format!("expected a prefix that cannot be confused with {other}")),
            None => Ok(Self(text.into())),
        }
    }

    fn render(&self) -> String {
        self.0.clone()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topology {
    Standalone,
    Cluster,
}

pub struct Naming {
    token_prefix: TokenPrefix,
    slots: Option<Slots>,
}

/// The parts of a name that tell one key from another. The hash tag follows from them.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct KeyName<'a> {
    pub kind: Kind,
    /// `default` for a key that belongs to all realms.
    pub realm: &'a [u8],
    pub id: &'a [u8],
}

/// The keys of one realm, in one slot if this is a cluster.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub naming: &'a Naming,
    pub realm: &'a str,
    pub slot: Option<&'a Slot>,
}

impl Naming {
    pub fn new(token_prefix: TokenPrefix, topology: Topology) -> Self {
        Self { token_prefix, slots: (topology == Topology::Cluster).then(Slots::new) }
    }

    pub fn topology(&self) -> Topology {
        if self.slots.is_some() { Topology::Cluster } else { Topology::Standalone }
    }

    /// `None` outside a cluster.
    pub fn slot_of(&self, subject: &str) -> Option<Slot> {
        self.slots.as_ref().map(|slots| slots.of(subject))
    }

    /// A token without a subject is routed by its id.
    pub fn slot_of_token(&self, claims: &Claims) -> Option<Slot> {
        self.slot_of(claims.subject.as_ref().unwrap_or(&claims.id))
    }

    /// `None` outside a cluster.
    pub fn slot_numbered(&self, number: u16) -> Option<Slot> {
        self.slots.as_ref().map(|slots| slots.numbered(number))
    }

    /// The slot whose ledger has this name, which is 0 outside a cluster.
    pub fn slot_of_ledger(&self, name: &[u8]) -> Option<u16> {
        let (_, tag) = self.parse(name).filter(|(parts, _)| parts.kind == Kind::Ledger)?;
        let slot = self.slot_of(str::from_utf8(tag.unwrap_or_default()).ok()?);
        let scope = Scope { naming: self, realm: DEFAULT_REALM, slot: slot.as_ref() };
        (scope.name(Kind::Ledger, "").as_bytes() == name)
            .then(|| slot.map_or(0, |slot| slot.number))
    }

    /// The parts of one of the module's names, and its hash tag in a cluster. This runs on every
    /// key event of the server, so other names leave at once.
    pub fn parse<'a>(&self, name: &'a [u8]) -> Option<(KeyName<'a>, Option<&'a [u8]>)> {
        let (kind, realm, rest) = match name.strip_prefix(self.token_prefix.0.as_bytes()) {
            Some(rest) => (Kind::Token, DEFAULT_REALM.as_bytes(), rest),
            None if !name.starts_with(b"jwt-") => return None,
            None => {
                let (head, rest) = split_at_first(b':', name)?;
                let named = split_at_first(b'/', head);
                let (stem, realm) = named.unwrap_or((head, DEFAULT_REALM.as_bytes()));
                let kind = *Kind::ALL.iter().find(|kind| kind.stem().as_bytes() == stem)?;
                // Another `token-prefix` has taken this stem's place.
                if kind == Kind::Token && named.is_none() {
                    return None;
                }
                (kind, realm, rest)
            }
        };
        let tagged = rest.strip_prefix(b"{").filter(|_| self.slots.is_some());
        let (tag, id) = tagged.and_then(|rest| split_at_first(b'}', rest)).unzip();
        Some((KeyName { kind, realm, id: id.unwrap_or(rest) }, tag))
    }
}

fn split_at_first(separator: u8, bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let position = bytes.iter().position(|&byte| byte == separator)?;
    Some((&bytes[..position], &bytes[position + 1..]))
}

impl<'a> Scope<'a> {
    pub fn name(self, kind: Kind, id: &str) -> String {
        let mut name = String::with_capacity(64 + id.len());
        match (kind, self.realm_of(kind)) {
            (Kind::Token, DEFAULT_REALM) => name.push_str(&self.naming.token_prefix.0),
            (Kind::Audit, _) if self.slot.is_none() => name.push_str(kind.stem()),
            (_, DEFAULT_REALM) => name.extend([kind.stem(), ":"]),
            (_, realm) => name.extend([kind.stem(), "/", realm, ":"]),
        }
        match self.slot {
            // A key without an id belongs to the whole slot, whichever tag led there.
            Some(slot) if id.is_empty() => {
                name.extend(["{", itoa::Buffer::new().format(slot.numeric_tag), "}"]);
            }
            Some(slot) => name.extend(["{", &slot.tag, "}"]),
            None => {}
        }
        name.push_str(id);
        name
    }

    /// What [`Naming::parse`] makes of that name.
    pub fn key_name(self, kind: Kind, id: &'a str) -> KeyName<'a> {
        KeyName { kind, realm: self.realm_of(kind).as_bytes(), id: id.as_bytes() }
    }

    /// The kinds of key that can speak against this token, each with its id.
    pub fn keys_of(self, claims: &'a Claims) -> impl Iterator<Item = (Kind, &'a str)> {
        let (subject, session) = (claims.subject.as_deref(), claims.session.as_deref());
        Kind::REVOKING.into_iter().filter_map(move |kind| {
            let id = match kind {
                Kind::Token => Some(&*claims.id),
                // Tokens that route by their ids are in different slots, and can share no session.
                Kind::Session => session.filter(|_| self.slot.is_none() || subject.is_some()),
                Kind::Sessionless => subject.filter(|_| session.is_none()),
                Kind::Subject | Kind::SessionList => subject,
                _ => Some(""),
            };
            Some((kind, id?))
        })
    }

    fn realm_of(self, kind: Kind) -> &'a str {
        if kind.is_for_all_realms() { DEFAULT_REALM } else { self.realm }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_parses_back_to_its_parts() {
        for (prefix, topology) in
            [("jwt-blacklist:", Topology::Standalone), ("bl_", Topology::Cluster)]
        {
            let naming = Naming::new(TokenPrefix::parse(prefix).unwrap(), topology);
            let slot = naming.slot_of("al:i/ce");
            for kind in Kind::REVOKING {
                for (realm, id) in [("default", "{x}:/"), ("shop", "{x}:/"), ("shop", "")] {
                    let scope = Scope { naming: &naming, realm, slot: slot.as_ref() };
                    let name = scope.name(kind, id);
                    let (parts, tag) = naming.parse(name.as_bytes()).unwrap();
                    assert_eq!((parts, tag.is_some()), (scope.key_name(kind, id), slot.is_some()));
                }
            }
            assert_eq!(naming.parse(b"jwt-sessions:x"), None);
        }
    }

    #[test]
    fn no_prefix_lets_an_id_spell_another_kind_of_key() {
        for prefix in ["", "j", "jwt-", "jwt-blacklist", "jwt-blacklist/a:", "jwt-subject:x", "a{"]
        {
            assert!(TokenPrefix::parse(prefix).is_err(), "{prefix}");
        }
        for prefix in ["jwt:", "jwt-blacklist:v2:", "blacklist_"] {
            assert!(TokenPrefix::parse(prefix).is_ok(), "{prefix}");
        }
    }
}
