//! What a command declares about itself.

use std::ffi::{CStr, c_int};

use crate::host::{Arg, ArgKind, Spec};

pub(super) struct Definition {
    pub name: &'static CStr,
    pub summary: &'static CStr,
    pub effect: Effect,
    pub operands: &'static [Operand],
    pub options: &'static [Keyword],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Reads,
    /// Reads this node's state, and no key.
    Probes,
    /// Refused when the data itself is over `maxmemory`.
    Grows,
    /// A write that must work over `maxmemory` too.
    Writes,
    Administers,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operand {
    Token,
    Subject,
    Id,
    Session,
    Version,
    /// `*`, or in a cluster a hash tag.
    Route,
    Proof,
    Method,
    Url,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keyword {
    Realm,
    Claim,
    NoClaim,
    Typ,
    Scope,
    AnyOf,
    Session,
    Ex,
    ExAt,
    Grace,
    OnReuse,
    Attempt,
    WithCause,
    Owned,
    /// `CLAIM`, where it cannot be repeated.
    OneClaim,
    Before,
    Version,
    Max,
    WhenFull,
    Idle,
    Lifetime,
    Info,
    Count,
    NoWait,
    By,
    Reason,
    Bound,
    Proof,
    SoFar,
    Key,
    Force,
}

const fn operand(name: &'static CStr, kind: ArgKind) -> Arg {
    Arg { name, kind, keyword: None, repeats: false }
}

const fn option(keyword: &'static CStr, name: &'static CStr, kind: ArgKind) -> Arg {
    Arg { keyword: Some(keyword), ..operand(name, kind) }
}

const fn repeated(argument: Arg) -> Arg {
    Arg { repeats: true, ..argument }
}

impl Operand {
    const fn arg(self) -> Arg {
        match self {
            Self::Token => operand(c"token", ArgKind::Text),
            Self::Subject => operand(c"subject", ArgKind::Text),
            Self::Id => operand(c"id", ArgKind::Text),
            Self::Session => operand(c"session", ArgKind::Text),
            Self::Route => operand(c"*", ArgKind::Text),
            Self::Proof => operand(c"proof", ArgKind::Text),
            Self::Method => operand(c"method", ArgKind::Text),
            Self::Url => operand(c"url", ArgKind::Text),
            Self::Version => operand(c"version", ArgKind::Integer),
        }
    }
}

impl Keyword {
    #[inline]
    pub fn arg(self) -> Arg {
        const CLAIM: &[Arg] = &[operand(c"name", ArgKind::Text), operand(c"value", ArgKind::Text)];
        const ANY_OF: &[Arg] = &[
            operand(c"claim", ArgKind::Text),
            operand(c"count", ArgKind::Integer),
            repeated(operand(c"value", ArgKind::Text)),
        ];
        const REQUEST: &[Arg] = &[Operand::Proof.arg(), Operand::Method.arg(), Operand::Url.arg()];
        const WHEN_FULL: &[Arg] = &[
            option(c"REPLACE", c"replace", ArgKind::Flag),
            option(c"REJECT", c"reject", ArgKind::Flag),
        ];
        const ON_REUSE: &[Arg] = &[
            option(c"NONE", c"none", ArgKind::Flag),
            option(c"SESSION", c"session", ArgKind::Flag),
            option(c"SUBJECT", c"subject", ArgKind::Flag),
        ];
        match self {
            Self::Realm => option(c"REALM", c"name", ArgKind::Text),
            Self::Claim => repeated(option(c"CLAIM", c"claim", ArgKind::Block(CLAIM))),
            Self::NoClaim => repeated(option(c"NOCLAIM", c"claim", ArgKind::Text)),
            Self::Scope => repeated(option(c"SCOPE", c"value", ArgKind::Text)),
            Self::AnyOf => repeated(option(c"ANYOF", c"any-of", ArgKind::Block(ANY_OF))),
            Self::Typ => option(c"TYP", c"type", ArgKind::Text),
            Self::Session => option(c"SESSION", c"session", ArgKind::Flag),
            Self::Ex => option(c"EX", c"seconds", ArgKind::Integer),
            Self::ExAt => option(c"EXAT", c"unix-seconds", ArgKind::UnixTime),
            Self::Grace => option(c"GRACE", c"seconds", ArgKind::Integer),
            Self::Attempt => option(c"ATTEMPT", c"id", ArgKind::Text),
            Self::WithCause => option(c"WITHCAUSE", c"withcause", ArgKind::Flag),
            Self::Owned => option(c"OWNED", c"owned", ArgKind::Flag),
            Self::OneClaim => option(c"CLAIM", c"claim", ArgKind::Block(CLAIM)),
            Self::Before => option(c"BEFORE", c"unix-seconds", ArgKind::UnixTime),
            Self::Version => option(c"VERSION", c"version", ArgKind::Integer),
            Self::Max => option(c"MAX", c"sessions", ArgKind::Integer),
            Self::WhenFull => option(c"WHENFULL", c"action", ArgKind::OneOf(WHEN_FULL)),
            Self::Idle => option(c"IDLE", c"seconds", ArgKind::Integer),
            Self::Lifetime => option(c"LIFETIME", c"seconds", ArgKind::Integer),
            Self::Info => option(c"INFO", c"text", ArgKind::Text),
            Self::Count => option(c"COUNT", c"records", ArgKind::Integer),
            Self::NoWait => option(c"NOWAIT", c"nowait", ArgKind::Flag),
            Self::By => option(c"BY", c"text", ArgKind::Text),
            Self::Reason => option(c"REASON", c"text", ArgKind::Text),
            Self::Bound => option(c"BOUND", c"bound", ArgKind::Flag),
            Self::Proof => option(c"PROOF", c"request", ArgKind::Block(REQUEST)),
            Self::SoFar => option(c"SOFAR", c"sofar", ArgKind::Flag),
            Self::Key => option(c"KEY", c"kid", ArgKind::Text),
            Self::Force => option(c"FORCE", c"force", ArgKind::Flag),
            Self::OnReuse => option(c"ONREUSE", c"action", ArgKind::OneOf(ON_REUSE)),
        }
    }

    pub fn is(self, word: &[u8]) -> bool {
        self.arg().keyword.is_some_and(|keyword| keyword.to_bytes().eq_ignore_ascii_case(word))
    }
}

impl Definition {
    pub fn spec(&self, since: &'static CStr, in_cluster: bool) -> Spec {
        let (flags, categories) = match self.effect {
            Effect::Reads | Effect::Probes => ("readonly", "read"),
            Effect::Grows | Effect::Writes => ("write", "write"),
            Effect::Administers => ("admin", "admin dangerous"),
        };
        let takes_token = self.operands.contains(&Operand::Token);
        let required = 1 + self.operands.len() as c_int;
        Spec {
            name: self.name,
            summary: self.summary,
            since,
            complexity: match self.effect {
                Effect::Administers => c"O(N), in the number of keys concerned",
                Effect::Probes => c"O(N), in the number of realms",
                _ if takes_token => c"O(N), in the token's length",
                _ if self.operands.contains(&Operand::Subject) => {
                    c"O(N) at most, in the subject's listed sessions"
                }
                Effect::Reads => c"O(N), in the number of cutoffs and blocks",
                _ => c"O(1)",
            },
            // A token is a credential.
            flags: if takes_token {
                format!("{flags} no-slowlog no-monitor")
            } else {
                flags.into()
            },
            categories,
            arity: if self.options.is_empty() { required } else { -required },
            routed: in_cluster && !self.operands.is_empty(),
            arguments: self.arguments().collect(),
        }
    }

    /// As in `JWT.BAN subject [EX seconds] [REALM name]`.
    pub fn syntax(&self) -> String {
        let name = self.name.to_string_lossy().to_uppercase();
        let shown = self.arguments().map(|argument| match (argument.keyword, argument.repeats) {
            (None, _) => spelt(&argument),
            (Some(_), false) => format!("[{}]", spelt(&argument)),
            (Some(_), true) => format!("[{}]...", spelt(&argument)),
        });
        [name].into_iter().chain(shown).collect::<Vec<_>>().join(" ")
    }

    fn arguments(&self) -> impl Iterator<Item = Arg> {
        self.operands
            .iter()
            .map(|operand| operand.arg())
            .chain(self.options.iter().map(|option| option.arg()))
    }
}

fn spelt(argument: &Arg) -> String {
    let parts = |parts: &[Arg], between| parts.iter().map(spelt).collect::<Vec<_>>().join(between);
    let value = match argument.kind {
        ArgKind::Flag => String::new(),
        ArgKind::Block(all) => parts(all, " "),
        ArgKind::OneOf(choices) => parts(choices, "|"),
        _ if argument.repeats && argument.keyword.is_none() => {
            format!("{}...", argument.name.to_string_lossy())
        }
        _ => argument.name.to_string_lossy().into(),
    };
    format!("{} {value}", argument.keyword.unwrap_or_default().to_string_lossy()).trim().into()
}
