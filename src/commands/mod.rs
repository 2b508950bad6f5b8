//! Arguments in, reply out. A command is declared once, in its [`Definition`]: parsing, flags,
//! ACL categories and `COMMAND DOCS` follow from that.
#![forbid(unsafe_code)]

mod admin;
mod arguments;
mod check;
mod definition;
mod explain;
mod offload;
mod revoke;
mod subject;

use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;

use arguments::Arguments;
use definition::Definition;

use crate::host::{Args, Context, Handler, Registrar};
use crate::module::{Jwt, Keyspace};
use crate::revocation::{Counter, Engine, Error};

pub fn register(registrar: &Registrar<Jwt>) -> Result<(), String> {
    let commands = [
        add::<check::Check>,
        add::<check::IsRevoked>,
        add::<check::Consume>,
        add::<revoke::Revoke>,
        add::<revoke::RevokeId>,
        add::<revoke::EndSession>,
        add::<revoke::Logout>,
        add::<subject::BumpVersion>,
        add::<subject::GetVersion>,
        add::<subject::SetVersion>,
        add::<subject::Ban>,
        add::<subject::IsBanned>,
        add::<subject::Unban>,
        add::<explain::Explain>,
        add::<admin::Reload>,
        add::<admin::Rebuild>,
    ];
    commands.iter().try_for_each(|add| add(registrar))
}

fn add<C: Command>(registrar: &Registrar<Jwt>) -> Result<(), String> {
    registrar.add::<Registered<C>>(&C::DEFINITION.spec(registrar.is_cluster()))
}

trait Command: Sized + 'static {
    const DEFINITION: Definition;

    /// Replies last, so that an error never follows half a reply.
    fn run(call: &Call, arguments: &Arguments) -> Result<(), Error>;
}

struct Call<'a> {
    module: &'a Jwt,
    engine: &'a Engine,
    context: &'a Context,
    store: Keyspace<'a>,
    /// What a worker found, if this is the command's second run.
    resumed: Cell<Option<Box<offload::Finished>>>,
}

impl Call<'_> {
    fn reply_number(&self, number: impl Into<i64>) -> Result<(), Error> {
        self.context.reply_integer(number.into());
        Ok(())
    }
}

struct Registered<C>(PhantomData<C>);

impl<C: Command> Registered<C> {
    fn run(
        module: &Jwt,
        context: &Context,
        arguments: Args,
        resumed: Option<Box<offload::Finished>>,
    ) {
        let engine = &module.engine;
        let call = Call {
            module,
            engine,
            context,
            store: module.keyspace(context),
            resumed: resumed.into(),
        };
        let longest_text = engine.settings().max_token_size.0;
        let mut parsed = Arguments::new(longest_text);
        if let Err(error) =
            parsed.read(&C::DEFINITION, arguments).and_then(|()| C::run(&call, &parsed))
        {
            if matches!(error, Error::Unavailable(_)) {
                engine.stats.count(Counter::Unavailable);
            }
            context.reply_error(&error.to_string());
        }
    }
}

impl<C: Command> Handler for Registered<C> {
    type Module = Jwt;

    fn handle(module: &Jwt, context: &Context, arguments: Args) {
        Self::run(module, context, arguments, None);
    }

    fn resume(module: &Jwt, context: &Context, arguments: Args, result: Box<dyn Any + Send>) {
        Self::run(
            module,
            context,
            arguments,
            Some(result.downcast().expect("workers send one type")),
        );
    }
}
