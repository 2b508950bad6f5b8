//! The stored format's key names: `<kind>[/<realm>]:[{<tag>}]<id>`.

use super::Topology;
use super::slot::{Home, Slots};
use crate::base::setting::Value;
use crate::token::{Claims, DEFAULT_REALM};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Token,
    Session,
    Subject,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Token, Self::Session, Self::Subject];

    fn stem(self) -> &'static str {
        match self {
            Self::Token => "jwt-blacklist",
            Self::Session => "jwt-session",
            Self::Subject => "jwt-subject",
        }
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
        let taken = Kind::ALL.map(|kind| [':', '/'].map(|end| format!("{}{end}", kind.stem())));
        let mut taken = taken.as_flattened().iter().filter(|other| **other != Self::default().0);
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

/// The keys that can speak against one token.
#[derive(Debug)]
pub(super) struct Names {
    pub home: Option<Home>,
    pub entry: String,
    pub session: Option<String>,
    pub subject: Option<String>,
}

impl Names {
    pub fn heap_bytes(&self) -> usize {
        let optional = [
            self.session.as_ref(),
            self.subject.as_ref(),
            self.home.as_ref().map(|home| &home.tag),
        ];
        self.entry.len() + optional.into_iter().flatten().map(String::len).sum::<usize>()
    }
}

pub(super) struct Naming {
    token_prefix: TokenPrefix,
    slots: Option<Slots>,
}

impl Naming {
    pub fn new(token_prefix: TokenPrefix, topology: Topology) -> Self {
        Self { token_prefix, slots: (topology == Topology::Cluster).then(Slots::new) }
    }

    /// `None` outside a cluster.
    pub fn home_of(&self, subject: &str) -> Option<Home> {
        self.slots.as_ref().map(|slots| slots.home_of(subject))
    }

    pub fn name(&self, kind: Kind, realm: &str, home: Option<&Home>, id: &str) -> String {
        let [a, b, c, d] = match (kind, realm) {
            (Kind::Token, DEFAULT_REALM) => [&self.token_prefix.0, "", "", ""],
            (_, DEFAULT_REALM) => [kind.stem(), "", "", ":"],
            _ => [kind.stem(), "/", realm, ":"],
        };
        match home {
            Some(home) => [a, b, c, d, "{", &home.tag, "}", id].concat(),
            None => [a, b, c, d, id].concat(),
        }
    }

    pub fn of_token(&self, realm: &str, claims: &Claims) -> Names {
        let home = self.home_of(claims.subject.as_ref().unwrap_or(&claims.id));
        let name = |kind, id: &String| self.name(kind, realm, home.as_ref(), id);
        // Tokens that route by their ids are in different slots, so they can share no session.
        let session =
            claims.session.as_ref().filter(|_| home.is_none() || claims.subject.is_some());
        Names {
            entry: name(Kind::Token, &claims.id),
            session: session.map(|session| name(Kind::Session, session)),
            subject: claims.subject.as_ref().map(|subject| name(Kind::Subject, subject)),
            home,
        }
    }

    /// Runs on every key event of the server.
    pub fn kind_of(&self, name: &[u8]) -> Option<Kind> {
        if name.starts_with(self.token_prefix.0.as_bytes()) {
            return Some(Kind::Token);
        }
        Kind::ALL.into_iter().find(|kind| match name.strip_prefix(kind.stem().as_bytes()) {
            Some([b'/', ..]) => true,
            Some([b':', ..]) => *kind != Kind::Token,
            _ => false,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_recognised_as_its_kind() {
        for (prefix, topology) in
            [("jwt-blacklist:", Topology::Standalone), ("bl_", Topology::Cluster)]
        {
            let naming = Naming::new(TokenPrefix::parse(prefix).unwrap(), topology);
            for (kind, realm) in
                Kind::ALL.into_iter().flat_map(|kind| [(kind, "default"), (kind, "shop")])
            {
                let name = naming.name(kind, realm, naming.home_of("alice").as_ref(), "x");
                assert_eq!(naming.kind_of(name.as_bytes()), Some(kind), "{name}");
            }
            assert_eq!(naming.kind_of(b"jwt-sessions"), None);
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
