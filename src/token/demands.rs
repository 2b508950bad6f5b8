//! What the caller asks of a token, beyond its realm's settings.

use smallvec::SmallVec;

use super::claims::Claims;
use super::kind::{Use, check_use};
use super::payload::{Finder, Split, shown};
use super::purpose::same_media_type;
use super::rejection::Rejection;
use super::settings::RealmSettings;

#[derive(Clone, Debug, Hash, PartialEq)]
pub enum Demand<'a> {
    Claim {
        name: &'a str,
        value: &'a str,
    },
    NoClaim(&'a str),
    Typ(&'a str),
    Scope(&'a str),
    AnyOf {
        name: &'a str,
        values: SmallVec<[&'a str; 2]>,
    },
    /// The proof for a token's `cnf` is seen to.
    Bound,
}

impl Demand<'_> {
    /// Whether it asks what the token may do, rather than what kind of token it is.
    pub fn is_for_rights(&self) -> bool {
        matches!(self, Self::Scope(_) | Self::AnyOf { .. })
    }

    /// How many values it looks for.
    pub fn questions(&self) -> usize {
        match self {
            Self::AnyOf { values, .. } => values.len(),
            Self::Bound => 0,
            _ => 1,
        }
    }
}

pub fn check_kind(
    claims: &Claims,
    settings: &RealmSettings,
    usage: Use,
    demands: &[Demand],
) -> Result<(), Rejection> {
    check_use(claims, settings, usage, demands)?;
    check_all(claims, demands.iter().filter(|demand| !demand.is_for_rights()))
}

pub fn check_rights(claims: &Claims, demands: &[Demand]) -> Result<(), Rejection> {
    check_all(claims, demands.iter().filter(|demand| demand.is_for_rights()))
}

fn check_all<'a, 'b: 'a>(
    claims: &Claims,
    mut demands: impl Iterator<Item = &'a Demand<'b>> + Clone,
) -> Result<(), Rejection> {
    match demands.clone().map(Demand::questions).sum() {
        0 => Ok(()),
        questions => {
            let finder = claims.finder(questions);
            demands.try_for_each(|demand| check(claims, &finder, demand))
        }
    }
}

fn check(claims: &Claims, finder: &Finder, demand: &Demand) -> Result<(), Rejection> {
    Err(match *demand {
        Demand::Bound => return Ok(()),
        Demand::Claim { name, value: wanted } => match finder.find(name)? {
            Some(value) if finder.holds(value, Split::No, wanted) => return Ok(()),
            value => Rejection::WrongClaim {
                name: name.into(),
                has: shown(value),
                wanted: wanted.into(),
            },
        },
        Demand::NoClaim(name) => match finder.find(name)?.filter(|value| !value.is_null()) {
            None => return Ok(()),
            value => Rejection::UnwantedClaim { name: name.into(), has: shown(value) },
        },
        Demand::Typ(wanted) => match &claims.typ {
            Some(typ) if same_media_type(typ, wanted) => return Ok(()),
            typ => {
                Rejection::WrongTyp { has: typ.as_deref().map(Into::into), wanted: wanted.into() }
            }
        },
        // RFC 9068 section 2.2.3 has `scope`. Entra ID, Okta and Hydra have `scp`.
        Demand::Scope(wanted) => {
            let both = [finder.find("scope")?, finder.find("scp")?];
            if both.iter().flatten().any(|&value| finder.holds(value, Split::AtSpaces, wanted)) {
                return Ok(());
            }
            Rejection::LacksScope { has: shown(both[0].or(both[1])), wanted: wanted.into() }
        }
        Demand::AnyOf { name, ref values } => match finder.find(name)? {
            Some(value) if values.iter().any(|wanted| finder.holds(value, Split::No, wanted)) => {
                return Ok(());
            }
            value => {
                let wanted = values.join(", ");
                Rejection::LacksAnyOf { name: name.into(), has: shown(value), wanted }
            }
        },
    })
}
