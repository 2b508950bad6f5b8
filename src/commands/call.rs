//! One call of a command: what every handler gets, and what happens around it.

use std::any::Any;
use std::cell::Cell;
use std::ffi::CStr;
use std::marker::PhantomData;

use super::arguments::Arguments;
use super::definition::{Definition, Effect};
use crate::engine::write::Writer;
use crate::engine::{Admitted, Counter, Engine};
use crate::host::{Args, Context, Handler, Resume};
use crate::module::{Jwt, RealServer};
use crate::revocation::Error;

/// The cache is held against `maxmemory` each time that this many bytes of tokens have entered it.
const INTAKE_BETWEEN_FITS: usize = 16 << 10;

pub(super) trait Command: Sized + 'static {
    const DEFINITION: Definition;
    /// The release that brought it.
    const SINCE: &CStr = c"0.1.0";

    /// Replies last, so that an error never follows half a reply.
    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error>;
}

pub(super) struct Call<'a> {
    pub module: &'a Jwt,
    pub engine: &'a Engine,
    pub context: &'a Context,
    pub server: RealServer<'a>,
    /// What a worker found, if this is the command's second run.
    pub resumed: Cell<Option<Box<dyn Any + Send>>>,
}

impl<'a> Call<'a> {
    /// Verifies on this thread, as a command that writes must.
    pub fn admit<'t>(&self, arguments: &Arguments<'t>) -> Result<Admitted<'t>, Error> {
        self.engine.admission.admit(&self.server, arguments.token())
    }

    pub fn writer<'w, 't: 'w>(&'w self, arguments: &Arguments<'t>) -> Writer<'w, RealServer<'a>> {
        Writer { engine: self.engine, server: &self.server, note: arguments.note }
    }

    pub fn reply_number(&self, number: impl Into<i64>) -> Result<(), Error> {
        self.context.reply_integer(number.into());
        Ok(())
    }

    pub fn reply_ok(&self) -> Result<(), Error> {
        self.context.reply_word(c"OK");
        Ok(())
    }

    fn run<C: Command>(&self, words: Args) -> Result<(), Error> {
        let mut arguments = Arguments::new(self.engine.settings().max_token_size.0);
        arguments.read(&C::DEFINITION, words)?;
        if C::DEFINITION.effect == Effect::Grows {
            self.module.memory.check_room(self.context, self.engine, &self.module.workers)?;
        }
        C::run(self, &arguments)
    }
}

pub(super) struct Registered<C>(PhantomData<C>);

impl<C: Command> Registered<C> {
    fn run(module: &Jwt, context: &Context, words: Args, resumed: Option<Box<dyn Any + Send>>) {
        let (engine, server) = (&module.engine, module.server(context));
        let call = Call { module, engine, context, server, resumed: resumed.into() };
        if let Err(error) = call.run::<C>(words) {
            if matches!(error, Error::Unavailable(_)) && C::DEFINITION.effect != Effect::Probes {
                engine.stats.count(Counter::Unavailable);
            }
            context.reply_error(&error.to_string());
        }
        if engine.admission.cache_intake() >= INTAKE_BETWEEN_FITS {
            module.memory.fit_cache(context, engine);
        }
    }
}

impl<C: Command> Handler for Registered<C> {
    fn handle(module: &Jwt, context: &Context, words: Args) {
        Self::run(module, context, words, None);
    }
}

impl<C: Command> Resume for Registered<C> {
    type Module = Jwt;

    fn resume(module: &Jwt, context: &Context, words: Args, result: Box<dyn Any + Send>) {
        Self::run(module, context, words, Some(result));
    }
}
