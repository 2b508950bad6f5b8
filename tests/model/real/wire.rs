//! A history's commands as a client sends them, and their replies as words.

use std::fmt::Display;

use redis::Value;
use testkit::{PROVEN_URL, pairs, shown};

use crate::model::step::{Along, Command, Demand, SubjectVerb, TokenVerb, Verb};
use crate::model::system::first_word;

pub fn option(keyword: &str, value: Option<impl Display>) -> String {
    value.map(|value| format!(" {keyword} {value}")).unwrap_or_default()
}

fn flag(keyword: &str, is_given: bool) -> String {
    if is_given { format!(" {keyword}") } else { String::new() }
}

pub fn line(command: &Command) -> String {
    let note = option("BY", command.by) + &option("REASON", command.reason);
    let line = match &command.verb {
        Verb::Token(token, verb) => on_token(&token.text, verb, &note),
        Verb::Subject(subject, verb) => on_subject(subject, verb, &note),
        Verb::RevokeAll { target, claim, before } => {
            let claim =
                option("CLAIM", claim.as_ref().map(|(name, value)| format!("{name} {value}")));
            format!("REVOKEALL {target}{claim}{} FORCE{note}", option("BEFORE", *before))
        }
        Verb::Block { target, claim: (name, value), seconds } => {
            format!("BLOCK {target} CLAIM {name} {value}{} FORCE{note}", option("EX", *seconds))
        }
        Verb::Unblock { target, claim: (name, value) } => {
            format!("UNBLOCK {target} CLAIM {name} {value}{note}")
        }
        Verb::Adopt { target } => format!("ADOPT {target}{note}"),
        Verb::Health => "HEALTH".into(),
    };
    format!("JWT.{line}{}", option("REALM", command.realm))
}

fn on_token(token: &str, verb: &TokenVerb, note: &str) -> String {
    match verb {
        TokenVerb::Check(asked) => format!("CHECK {token}{} WITHCAUSE", demands(asked)),
        TokenVerb::Explain(asked) => format!("EXPLAIN {token}{}", demands(asked)),
        TokenVerb::IsRevoked => format!("ISREVOKED {token}"),
        TokenVerb::Prove { proof, .. } => {
            format!("PROVE {token} {proof} GET {PROVEN_URL} WITHCAUSE")
        }
        TokenVerb::Revoke(along) => {
            let session = flag("SESSION", *along != Along::Nothing);
            format!("REVOKE {token}{session}{}{note}", flag("SOFAR", *along == Along::SessionSoFar))
        }
        TokenVerb::Consume(asked, how) => {
            let options = option("ATTEMPT", how.attempt) + &demands(asked) + " WITHCAUSE";
            format!("CONSUME {token} GRACE {} ONREUSE {}{options}{note}", how.grace, how.on_reuse)
        }
        TokenVerb::Logout => format!("LOGOUT {token}{note}"),
    }
}

fn demands(demands: &[Demand]) -> String {
    let words = |demand: &Demand| match demand {
        Demand::Bound => " BOUND".into(),
        Demand::Claim(name, value) => format!(" CLAIM {name} {value}"),
        Demand::NoClaim(name) => format!(" NOCLAIM {name}"),
        Demand::Scope(scope) => format!(" SCOPE {scope}"),
        Demand::AnyOf(name, values) => {
            format!(" ANYOF {name} {} {}", values.len(), values.join(" "))
        }
    };
    demands.iter().map(words).collect()
}

fn on_subject(subject: &str, verb: &SubjectVerb, note: &str) -> String {
    use SubjectVerb::*;
    match verb {
        RevokeId { id, exp } => format!("REVOKEID {subject} {id}{}{note}", option("EXAT", *exp)),
        EndSession { session, owned } => {
            format!("ENDSESSION {subject} {session}{}{note}", flag("OWNED", *owned))
        }
        Bump => format!("BUMPVER {subject}{note}"),
        GetVersion => format!("GETVER {subject}"),
        SetVersion(version) => format!("SETVER {subject} {version}{note}"),
        Ban(seconds) => format!("BAN {subject}{}{note}", option("EX", *seconds)),
        IsBanned => format!("ISBANNED {subject}"),
        Unban => format!("UNBAN {subject}{note}"),
        StartSession(session, login) => {
            let options = [
                option("VERSION", login.version),
                option("MAX", login.max),
                option("WHENFULL", login.when_full),
                option("IDLE", login.idle),
                option("LIFETIME", login.lifetime),
                option("INFO", login.info),
            ];
            format!("STARTSESSION {subject} {session}{}{note}", options.concat())
        }
        Sessions => format!("SESSIONS {subject}"),
        EndOthers(spared) => format!("ENDOTHERS {subject} {spared}{note}"),
        History(count) => format!("HISTORY {subject}{}", option("COUNT", *count)),
        Forget => format!("FORGET {subject}{note}"),
    }
}

pub fn words(command: &Command, reply: Value) -> String {
    match (&command.verb, reply) {
        (_, Value::ServerError(error)) => error.code().into(),
        (Verb::Token(_, TokenVerb::Explain(_)), map) => {
            let [status, detail, cause] =
                ["status", "detail", "cause"].map(|name| shown(&pairs(&map)[name]));
            if status == "error" { first_word(&detail).into() } else { format!("{status} {cause}") }
        }
        (Verb::Token(..), Value::Array(mut verdict)) => {
            verdict.remove(1);
            shown(&Value::Array(verdict))
        }
        (_, reply) => shown(&reply),
    }
}
