//! A history's commands as calls of the engine.

use redis_jwt::base::setting::Value;
use redis_jwt::engine::explain::explain;
use redis_jwt::engine::prove::prove;
use redis_jwt::engine::sweep::Sweep;
use redis_jwt::engine::write::Writer;
use redis_jwt::engine::{Subject, TokenArgument, read};
use redis_jwt::revocation::Error;
use redis_jwt::revocation::cutoff::Target;
use redis_jwt::revocation::session::{Listed, Start, WhenFull};
use redis_jwt::revocation::token::Along;
use redis_jwt::revocation::token::consume::{Attempt, Consumption, OnReuse};
use redis_jwt::token::{DEFAULT_REALM, Demand, RealmChoice, Request};
use testkit::PROVEN_URL;

use super::fake_store::FakeStore;
use crate::model::step::{self, Command, SubjectVerb, TokenVerb, Verb};
use crate::model::system::first_word;

type Caller<'a> = Writer<'a, FakeStore<'a>>;

pub fn answer(writer: &Caller, command: &Command) -> String {
    let realm = match command.realm {
        None => RealmChoice::Default,
        Some("*") => RealmChoice::ByIssuer,
        Some(name) => RealmChoice::Named(name),
    };
    let sweep = |route| Sweep { route, realm, is_forced: true };
    let reply = match &command.verb {
        Verb::Token(token, verb) => on_token(
            writer,
            TokenArgument { bytes: token.text.as_bytes(), realm, is_bound: false },
            verb,
        ),
        Verb::Subject(name, verb) => on_subject(
            writer,
            Subject { realm: command.realm.unwrap_or(DEFAULT_REALM), name },
            verb,
        ),
        Verb::RevokeAll { target, claim, before } => {
            let whose =
                claim.as_ref().map_or(Target::All, |(name, value)| Target::claim(name, value));
            writer.revoke_all(sweep(target), &whose, *before).map(number)
        }
        Verb::Block { target, claim: (name, value), seconds } => {
            writer.block(sweep(target), &Target::claim(name, value), millis(*seconds)).map(number)
        }
        Verb::Unblock { target, claim: (name, value) } => {
            writer.unblock(sweep(target), &Target::claim(name, value)).map(number)
        }
        Verb::Adopt { target } => writer.adopt(sweep(target)).map(number),
        Verb::Health => read::health(writer.engine, writer.server, realm).map(|()| "OK".into()),
    };
    reply.unwrap_or_else(|error| first_word(&error.to_string()).into())
}

fn on_token(writer: &Caller, token: TokenArgument, verb: &TokenVerb) -> Result<String, Error> {
    let &Writer { engine, server, .. } = writer;
    let admit = || engine.admission.admit(server, token);
    match verb {
        TokenVerb::Check(asked) => {
            verdict(admit().and_then(|token| read::check(engine, server, &token, &demands(asked))))
        }
        TokenVerb::Explain(asked) => {
            let explanation = explain(engine, server, token, &demands(asked), None)?;
            verdict(explanation.failure().cloned().map_or(Ok(()), Err))
        }
        TokenVerb::Consume(asked, how) => {
            let how = Consumption {
                grace: how.grace * 1000,
                on_reuse: OnReuse::parse(how.on_reuse).unwrap(),
                attempt: how.attempt.map(|id| Attempt::of(id.as_bytes())),
            };
            verdict(admit().and_then(|token| writer.consume(&token, &demands(asked), how)))
        }
        TokenVerb::IsRevoked => read::is_revoked(engine, server, &admit()?).map(number),
        TokenVerb::Prove { proof, .. } => {
            let request =
                Request { proof: proof.as_bytes(), method: b"GET", url: PROVEN_URL.as_bytes() };
            verdict(
                admit().and_then(|token| prove(engine, server, &token, &[Demand::Bound], request)),
            )
        }
        TokenVerb::Revoke(along) => {
            let along = match along {
                step::Along::Nothing => Along::Nothing,
                step::Along::Session => Along::Session,
                step::Along::SessionSoFar => Along::SessionSoFar,
            };
            writer.revoke(&admit()?, along).map(number)
        }
        TokenVerb::Logout => {
            writer.logout(&engine.admission.admit_logout(server, token)?).map(number)
        }
    }
}

fn on_subject(writer: &Caller, who: Subject, verb: &SubjectVerb) -> Result<String, Error> {
    use SubjectVerb::*;
    let &Writer { engine, server, .. } = writer;
    Ok(match verb {
        RevokeId { id, exp } => number(writer.revoke_id(who, id, millis(*exp))?),
        EndSession { session, owned } => number(writer.end_session(who, session, *owned)?),
        Bump => number(writer.bump(who)?),
        GetVersion => number(read::version(engine, server, who)?),
        SetVersion(version) => number(writer.raise_version(who, *version)?),
        Ban(seconds) => number(writer.ban(who, millis(*seconds))?),
        IsBanned => number(read::is_banned(engine, server, who)?),
        Unban => number(writer.unban(who)?),
        StartSession(session, options) => {
            let reply = writer.start_session(who, session, login(*options))?;
            format!("{} {} {}", reply.status.render(), reply.version, reply.replaced.join(" "))
        }
        Sessions => {
            read::sessions(engine, server, who)?.iter().map(shown).collect::<Vec<_>>().join(" ")
        }
        EndOthers(spared) => number(writer.end_others(who, spared)?),
        History(count) => {
            read::history(engine, server, who, count.unwrap_or(usize::MAX))?.join(" ")
        }
        Forget => number(writer.forget(who)?),
    })
}

fn demands(asked: &[step::Demand]) -> Vec<Demand<'static>> {
    let demand = |asked: &step::Demand| match *asked {
        step::Demand::Claim(name, value) => Demand::Claim { name, value },
        step::Demand::NoClaim(name) => Demand::NoClaim(name),
        step::Demand::Scope(scope) => Demand::Scope(scope),
        step::Demand::AnyOf(name, values) => Demand::AnyOf { name, values: values.into() },
        step::Demand::Bound => Demand::Bound,
    };
    asked.iter().map(demand).collect()
}

fn login(options: step::Login) -> Start<'static> {
    Start {
        version: options.version,
        max: options.max,
        when_full: options.when_full.map(|word| WhenFull::parse(word).unwrap()).unwrap_or_default(),
        idle: millis(options.idle),
        lifetime: millis(options.lifetime),
        info: options.info,
    }
}

fn millis(seconds: Option<i64>) -> Option<i64> {
    seconds.map(|seconds| seconds * 1000)
}

fn number(reply: impl Into<i64>) -> String {
    reply.into().to_string()
}

fn verdict(decision: Result<(), Error>) -> Result<String, Error> {
    let (status, cause) = match decision {
        Ok(()) => ("valid", None),
        Err(error) => (error.verdict().ok_or_else(|| error.clone())?.0.name(), error.cause()),
    };
    let cause = cause.map_or("nil".into(), |cause| cause.render());
    Ok(format!("{status} {cause}"))
}

fn shown(Listed { session, listing, info, .. }: &Listed) -> String {
    let (started, active) = (listing.started(), listing.active);
    let (ends, info) =
        (listing.ends().map_or("nil".into(), number), info.as_deref().unwrap_or("nil"));
    format!("session {session} started {started} active {active} ends {ends} info {info}")
}
