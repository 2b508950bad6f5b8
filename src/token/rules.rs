//! The rules on whom a token is from, whom it is for, and what kind it is.

use super::{Claims, RealmSettings, Rejection, Status};
use crate::base::json::Json;
use crate::base::text::quoted;

/// What the caller asks of a token, beyond its realm's settings.
#[derive(Clone, Copy, Debug)]
pub enum Demand<'a> {
    Claim { name: &'a str, value: &'a str },
    Typ(&'a str),
}

impl Claims {
    /// RFC 7519 section 4.1.1.
    pub fn check_issuer(&self, settings: &RealmSettings) -> Result<(), Rejection> {
        let is = |iss: Json, wanted: &str| !iss.is_array() && iss.holds(wanted);
        self.check_listed("iss", "issuer", &settings.issuer, is, Status::WrongIssuer)
    }

    /// RFC 7519 section 4.1.3.
    pub fn check_audience(&self, setting: &str, audience: &[String]) -> Result<(), Rejection> {
        self.check_listed(
            "aud",
            setting,
            audience,
            |aud, wanted| aud.holds(wanted),
            Status::WrongAudience,
        )
    }

    fn check_listed(
        &self,
        claim: &str,
        setting: &str,
        listed: &[String],
        matches: impl Fn(Json, &str) -> bool,
        status: Status,
    ) -> Result<(), Rejection> {
        if listed.is_empty() {
            return Ok(());
        }
        let value = self.get(claim)?;
        if value.is_some_and(|value| listed.iter().any(|wanted| matches(value, wanted))) {
            return Ok(());
        }
        let wanted: Vec<_> = listed.iter().map(|wanted| quoted(wanted)).collect();
        let (has, wanted) = (shown(value), wanted.join(" or "));
        Err(status.because(format!("{claim} is {has}, and the setting {setting} wants {wanted}")))
    }

    /// RFC 8725 section 3.12: one kind of token must not pass as another.
    pub fn check_kind(&self, demands: &[Demand]) -> Result<(), Rejection> {
        if self.is_logout {
            return Err(Status::WrongClaim
                .because("the token is a logout token, which only JWT.LOGOUT takes"));
        }
        demands.iter().try_for_each(|&demand| self.check_demand(demand))
    }

    fn check_demand(&self, demand: Demand) -> Result<(), Rejection> {
        let detail = match demand {
            Demand::Claim { name, value: wanted } => match self.get(name)? {
                Some(value) if value.holds(wanted) => return Ok(()),
                value => {
                    let (name, has, wanted) = (quoted(name), shown(value), quoted(wanted));
                    format!("the claim {name} is {has}, and CLAIM wants {wanted}")
                }
            },
            Demand::Typ(wanted) => match self.typ.as_deref() {
                Some(typ) if same_media_type(typ, wanted) => return Ok(()),
                typ => {
                    let has = typ.map_or("absent".into(), quoted);
                    format!("the header's typ is {has}, and TYP wants {}", quoted(wanted))
                }
            },
        };
        Err(Status::WrongClaim.because(detail))
    }
}

pub(super) fn shown(value: Option<Json>) -> String {
    let Some(value) = value else { return "absent".into() };
    let mut items = Vec::new();
    value.for_each(|item| items.push(item.text().unwrap_or(item.raw().into())));
    let shown = quoted(&items.join(", "));
    if value.is_array() { format!("the list {shown}") } else { shown }
}

/// RFC 7515 section 4.1.9: case does not matter, and `application/` may be left out.
pub(super) fn same_media_type(a: &str, b: &str) -> bool {
    fn short(typ: &str) -> &str {
        match typ.split_once('/') {
            Some((kind, subtype)) if kind.eq_ignore_ascii_case("application") => subtype,
            _ => typ,
        }
    }
    short(a).eq_ignore_ascii_case(short(b))
}
