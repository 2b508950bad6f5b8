//! The commands on a subject's list of sessions.

use std::ffi::CStr;

use super::arguments::Arguments;
use super::call::{Call, Command};
use super::definition::{Definition, Effect, Keyword, Operand};
use super::reply::Reply;
use crate::base::setting::Value;
use crate::engine::read;
use crate::revocation::Error;
use crate::revocation::session::Listed;

pub(super) struct StartSession;

impl Command for StartSession {
    const SINCE: &CStr = c"0.2.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.startsession",
        summary: c"Lists a login's session, and returns the version to sign its tokens with.",
        effect: Effect::Grows,
        operands: &[Operand::Subject, Operand::Session],
        options: &[
            Keyword::Version,
            Keyword::Max,
            Keyword::WhenFull,
            Keyword::Idle,
            Keyword::Lifetime,
            Keyword::Info,
            Keyword::By,
            Keyword::Reason,
            Keyword::Realm,
        ],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let (subject, writer) = (arguments.subject()?, call.writer(arguments));
        let login = writer.start_session(subject, arguments.session, arguments.start)?;
        let parts = [
            Reply::Text(Some(login.status.render())),
            Reply::Number(Some(login.version)),
            Reply::texts(login.replaced),
        ];
        Reply::List(parts.into()).send(call.context);
        Ok(())
    }
}

pub(super) struct Sessions;

impl Command for Sessions {
    const SINCE: &CStr = c"0.2.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.sessions",
        summary: c"Returns a subject's live sessions, latest activity first.",
        effect: Effect::Reads,
        operands: &[Operand::Subject],
        options: &[Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        let describe = |Listed { session, listing, info, .. }| {
            Reply::Map(vec![
                ("session", Reply::Text(Some(session))),
                ("started", Reply::Number(Some(listing.started()))),
                ("active", Reply::Number(Some(listing.active))),
                ("ends", Reply::Number(listing.ends())),
                ("info", Reply::Text(info)),
            ])
        };
        let sessions = read::sessions(call.engine, &call.server, arguments.subject()?)?;
        Reply::List(sessions.into_iter().map(describe).collect()).send(call.context);
        Ok(())
    }
}

pub(super) struct EndOthers;

impl Command for EndOthers {
    const SINCE: &CStr = c"0.2.0";
    const DEFINITION: Definition = Definition {
        name: c"jwt.endothers",
        summary: c"Ends all of a subject's tokens but one session's.",
        effect: Effect::Writes,
        operands: &[Operand::Subject, Operand::Session],
        options: &[Keyword::NoWait, Keyword::By, Keyword::Reason, Keyword::Realm],
    };

    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error> {
        call.reply_confirmed(
            arguments,
            call.writer(arguments).end_others(arguments.subject()?, arguments.session)?,
        )
    }
}
