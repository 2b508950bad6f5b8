//! A command's arguments, read by its definition. They are borrowed from the server, and an error
//! never quotes one, since a misplaced token would end up in the caller's logs.

use smallvec::SmallVec;

use super::definition::{Definition, Keyword, Operand};
use super::values::{choice, duration, expiry, free_text, number};
use crate::base::setting::CENTURY_SECONDS;
use crate::base::time::{Millis, SECOND};
use crate::engine::sweep::Sweep;
use crate::engine::{Note, Subject, TokenArgument};
use crate::host::Args;
use crate::revocation::Error;
use crate::revocation::session::{MAX_SESSIONS, Start};
use crate::revocation::token::consume::{Attempt, Consumption};
use crate::token::{DEFAULT_REALM, Demand, RealmChoice, Request};

const MAX_DEMANDS: usize = 64;
const MAX_VALUES_OF_ANYOF: i64 = 256;
const MAX_NOTE_BYTES: usize = 256;
const MAX_INFO_BYTES: usize = 1024;
const MAX_REQUEST_BYTES: usize = 64 << 10;

/// What the definition does not list keeps its default.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    longest_text: usize,
    token: &'a [u8],
    subject: &'a str,
    pub realm: RealmChoice<'a>,
    route: &'a str,
    is_forced: bool,
    is_bound: bool,
    pub request: Option<Request<'a>>,
    pub id: &'a str,
    pub session: &'a str,
    pub version: i64,
    pub demands: SmallVec<[Demand<'a>; 4]>,
    pub with_session: bool,
    pub so_far: bool,
    pub duration: Option<Millis>,
    pub expiry: Option<Millis>,
    pub consumption: Consumption,
    pub with_cause: bool,
    pub never_waits: bool,
    pub only_if_owned: bool,
    /// The name and the value.
    pub claim: Option<(&'a str, &'a str)>,
    pub key: Option<&'a str>,
    /// Unix seconds.
    pub before: Option<i64>,
    pub start: Start<'a>,
    pub count: Option<usize>,
    pub note: Note<'a>,
}

impl<'a> Arguments<'a> {
    pub fn new(longest_text: usize) -> Self {
        Self { longest_text, ..Self::default() }
    }

    pub fn read(&mut self, definition: &Definition, mut words: Args<'a>) -> Result<(), Error> {
        let syntax_error =
            || Error::Input(format!("syntax error, expected {}", definition.syntax()));
        words.next();
        for &operand in definition.operands {
            self.read_operand(operand, words.next().ok_or_else(syntax_error)?)?;
        }
        let mut seen = 0u64;
        while let Some(word) = words.next() {
            let is_allowed =
                |keyword: &&Keyword| keyword.arg().repeats || seen & 1 << **keyword as u8 == 0;
            let known = definition.options.iter().find(|keyword| keyword.is(word));
            let keyword = *known.filter(is_allowed).ok_or_else(syntax_error)?;
            seen |= 1 << keyword as u8;
            self.read_option(keyword, || words.next().ok_or_else(syntax_error))?;
        }
        self.is_bound |= self.request.is_some();
        if self.is_bound {
            self.demands.push(Demand::Bound);
        }
        Ok(())
    }

    pub fn token(&self) -> TokenArgument<'a> {
        TokenArgument { bytes: self.token, realm: self.realm, is_bound: self.is_bound }
    }

    pub fn sweep(&self) -> Sweep<'a> {
        Sweep { route: self.route, realm: self.realm, is_forced: self.is_forced }
    }

    pub fn subject(&self) -> Result<Subject<'a>, Error> {
        let realm = match self.realm {
            RealmChoice::Default => DEFAULT_REALM,
            RealmChoice::Named(name) => name,
            RealmChoice::ByIssuer => {
                return Err(Error::Input("REALM * is for tokens only".into()));
            }
        };
        Ok(Subject { realm, name: self.subject })
    }

    fn read_operand(&mut self, operand: Operand, word: &'a [u8]) -> Result<(), Error> {
        match operand {
            Operand::Token => self.token = word,
            Operand::Subject => self.subject = self.name("the subject", word)?,
            Operand::Route => self.route = self.text("argument 1", word)?,
            Operand::Proof => self.request.get_or_insert_default().proof = word,
            Operand::Method => self.request.get_or_insert_default().method = self.of_request(word),
            Operand::Url => self.request.get_or_insert_default().url = self.of_request(word),
            Operand::Id => self.id = self.name("the id", word)?,
            Operand::Session => self.session = self.name("the session", word)?,
            Operand::Version => self.version = number("the version", word, 0..=i64::MAX)?,
        }
        Ok(())
    }

    fn read_option(
        &mut self,
        keyword: Keyword,
        mut next: impl FnMut() -> Result<&'a [u8], Error>,
    ) -> Result<(), Error> {
        match keyword {
            Keyword::Realm => {
                self.realm = match self.name("the realm", next()?)? {
                    "*" => RealmChoice::ByIssuer,
                    name => RealmChoice::Named(name),
                }
            }
            Keyword::Claim => {
                let name = self.name("CLAIM's name", next()?)?;
                self.demands
                    .push(Demand::Claim { name, value: self.text("CLAIM's value", next()?)? });
            }
            Keyword::Typ => self.demands.push(Demand::Typ(self.name("TYP", next()?)?)),
            Keyword::NoClaim => self.demands.push(Demand::NoClaim(self.name("NOCLAIM", next()?)?)),
            Keyword::Scope => self.demands.push(Demand::Scope(self.name("SCOPE", next()?)?)),
            Keyword::AnyOf => {
                let name = self.name("ANYOF's claim", next()?)?;
                let count = number("ANYOF's count", next()?, 1..=MAX_VALUES_OF_ANYOF)?;
                let values = (0..count).map(|_| self.text("ANYOF's value", next()?));
                self.demands
                    .push(Demand::AnyOf { name, values: values.collect::<Result<_, _>>()? });
            }
            Keyword::Session => self.with_session = true,
            Keyword::SoFar => self.so_far = true,
            Keyword::Bound => self.is_bound = true,
            Keyword::Proof => {
                for operand in [Operand::Proof, Operand::Method, Operand::Url] {
                    self.read_operand(operand, next()?)?;
                }
            }
            Keyword::Key => self.key = Some(self.name("KEY", next()?)?),
            Keyword::Force => self.is_forced = true,
            Keyword::Ex => self.duration = Some(duration("EX", next()?)?),
            Keyword::ExAt => self.expiry = Some(expiry(next()?)?),
            Keyword::Grace => {
                self.consumption.grace = number("GRACE", next()?, 0..=CENTURY_SECONDS)? * SECOND
            }
            Keyword::Attempt => {
                let id = self.name("ATTEMPT", next()?)?;
                self.consumption.attempt = Some(Attempt::of(id.as_bytes()));
            }
            Keyword::OnReuse => self.consumption.on_reuse = choice("ONREUSE", next()?)?,
            Keyword::WithCause => self.with_cause = true,
            Keyword::NoWait => self.never_waits = true,
            Keyword::Owned => self.only_if_owned = true,
            Keyword::OneClaim => {
                let name = self.name("CLAIM's name", next()?)?;
                self.claim = Some((name, self.name("CLAIM's value", next()?)?));
            }
            Keyword::Before => self.before = Some(number("BEFORE", next()?, 1..=i64::MAX)?),
            Keyword::Version => {
                self.start.version = Some(number("VERSION", next()?, 0..=i64::MAX)?)
            }
            Keyword::Max => {
                self.start.max = Some(number("MAX", next()?, 1..=MAX_SESSIONS as i64)? as usize)
            }
            Keyword::WhenFull => self.start.when_full = choice("WHENFULL", next()?)?,
            Keyword::Idle => self.start.idle = Some(duration("IDLE", next()?)?),
            Keyword::Lifetime => self.start.lifetime = Some(duration("LIFETIME", next()?)?),
            Keyword::Info => self.start.info = Some(free_text("INFO", next()?, MAX_INFO_BYTES)?),
            Keyword::Count => self.count = Some(number("COUNT", next()?, 1..=i64::MAX)? as usize),
            Keyword::By => self.note.by = Some(free_text("BY", next()?, MAX_NOTE_BYTES)?),
            Keyword::Reason => {
                self.note.reason = Some(free_text("REASON", next()?, MAX_NOTE_BYTES)?)
            }
        }
        if self.demands.len() > MAX_DEMANDS {
            return Err(Error::Input(format!(
                "a command takes {MAX_DEMANDS} CLAIM, NOCLAIM, TYP, SCOPE and ANYOF options at most"
            )));
        }
        Ok(())
    }

    /// A stranger chose it, so its form is no error. What is cut off here, no proof could match.
    fn of_request(&self, word: &'a [u8]) -> &'a [u8] {
        &word[..word.len().min(MAX_REQUEST_BYTES)]
    }

    /// No token can hold an empty name, so it is most likely an unset variable.
    fn name(&self, what: &str, word: &'a [u8]) -> Result<&'a str, Error> {
        if word.is_empty() {
            Err(Error::Input(format!("{what} is empty")))
        } else {
            self.text(what, word)
        }
    }

    fn text(&self, what: &str, word: &'a [u8]) -> Result<&'a str, Error> {
        if word.len() > self.longest_text {
            return Err(Error::Input(format!("{what} is longer than max-token-size")));
        }
        str::from_utf8(word)
            .map_err(|_| Error::Input(format!("{what} is not UTF-8, as it would be in a token")))
    }
}
