//! The verdicts on a token.

macro_rules! statuses {
    ($($status:ident => $name:literal,)*) => {
        /// In the order in which they are decided.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Status { $($status,)* }

        impl Status {
            pub const ALL: &[Self] = &[$(Self::$status,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$status => $name,)* }
            }
        }
    };
}

statuses! {
    Malformed => "malformed",
    UnknownKey => "unknown-key",
    BadSignature => "bad-signature",
    WrongIssuer => "wrong-issuer",
    WrongAudience => "wrong-audience",
    WrongClaim => "wrong-claim",
    NotYetValid => "not-yet-valid",
    Expired => "expired",
    TooLongLived => "too-long-lived",
    Banned => "banned",
    StaleVersion => "stale-version",
    Revoked => "revoked",
    Reused => "reused",
    BadProof => "bad-proof",
    Forbidden => "forbidden",
    Valid => "valid",
}
