//! The signature algorithms (RFC 7518 section 3.1, RFC 8037).

use crate::base::setting::Value;
use crate::base::text::quoted;

macro_rules! algorithms {
    ($($name:ident),*) => {
        /// `jsonwebtoken`'s list and ES512, which it lacks. There is no `none`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Algorithm { $($name),* }

        impl Algorithm {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $(stringify!($name) => Some(Self::$name),)*
                    "Ed25519" => Some(Self::EdDSA),
                    _ => None,
                }
            }
        }
    };
}

algorithms!(
    HS256, HS384, HS512, RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384, ES512, EdDSA
);

impl Value for Vec<Algorithm> {
    fn parse(text: &str) -> Result<Self, String> {
        Self::parse_items(&Vec::<String>::parse(text)?)
    }

    fn render(&self) -> String {
        self.iter().map(|algorithm| algorithm.name()).collect::<Vec<_>>().join(",")
    }

    fn parse_items(names: &[String]) -> Result<Self, String> {
        let unknown =
            |name| format!("{} is none of {}", quoted(name), Algorithm::ALL.to_vec().render());
        names.iter().map(|name| Algorithm::named(name).ok_or_else(|| unknown(name))).collect()
    }
}
