//! The reply of a command that ends something. It comes once every replica has the primary's offset.

use std::any::Any;

use super::arguments::Arguments;
use super::call::Call;
use crate::engine::Counter;
use crate::host::{Args, Context, Resume};
use crate::module::{Confirmation, Jwt, Prospect};
use crate::revocation::Error;

impl Call<'_> {
    pub fn reply_confirmed(
        &self,
        arguments: &Arguments,
        number: impl Into<i64>,
    ) -> Result<(), Error> {
        let (module, context, reply) = (self.module, self.context, number.into());
        let patience = module.replica_patience().filter(|_| !arguments.never_waits);
        let prospect = patience.map(|_| module.replicas.prospect(context));
        // A script or a transaction cannot wait, and an error would undo nothing of it.
        if prospect.is_none_or(|prospect| prospect == Prospect::NoReplicas)
            || !context.flags().may_block()
        {
            return self.reply_number(reply);
        }
        if prospect == Some(Prospect::Doubtful) {
            self.engine.stats.count(Counter::Unconfirmed);
            return Err(Error::Unconfirmed);
        }
        let client = module.may_block_writers.then(|| (context.block::<Confirming>(), reply));
        if client.is_none() {
            context.reply_integer(reply);
        }
        module.wait_for_replicas(context, client, patience.unwrap_or_default());
        Ok(())
    }
}

struct Confirming;

impl Resume for Confirming {
    type Module = Jwt;

    fn resume(module: &Jwt, context: &Context, _: Args, result: Box<dyn Any + Send>) {
        let Confirmation { reply, is_confirmed } =
            *result.downcast().expect("the timer sends one type");
        if is_confirmed {
            return context.reply_integer(reply);
        }
        module.engine.stats.count(Counter::Unconfirmed);
        context.reply_error(&Error::Unconfirmed.to_string());
    }
}
