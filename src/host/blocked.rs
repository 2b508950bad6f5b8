//! A client that waits for another thread, or for the replicas.

use std::any::Any;
use std::ffi::{c_int, c_void};

use redis_module::raw::{RedisModuleBlockedClient, RedisModuleCtx, RedisModuleString};

use super::boundary::guard;
use super::command::dispatch;
use super::events::notify;
use super::instance::{ServerEvent, Ticket};
use super::{Args, Context, Module};

/// Replies to a client that was blocked.
pub trait Resume {
    type Module: Module;

    fn resume(
        module: &Self::Module,
        context: &Context,
        arguments: Args,
        result: Box<dyn Any + Send>,
    );
}

type Parcel = Option<Box<dyn Any + Send>>;

/// Dropping this lets the client go on: its command runs again, with the result if there is one.
/// That holds after a disconnect and after a panic too, so the server never waits in vain.
pub struct Blocked {
    client: *mut RedisModuleBlockedClient,
    result: Parcel,
}

// SAFETY: the handle is used only to unblock, which the server allows from any thread.
unsafe impl Send for Blocked {}

impl Context {
    /// Only if the flags say `may_block`. The second run of `H` must not write: if writes were
    /// paused meanwhile, the server would crash.
    pub fn block<H: Resume>(&self) -> Blocked {
        // SAFETY: the context is a live command's, and without a timeout it needs no such callback.
        let client = unsafe {
            let client =
                api!(RedisModule_BlockClient)(self.0, Some(on_resume::<H>), None, Some(on_free), 0);
            api!(RedisModule_SetDisconnectCallback)(client, Some(on_disconnect::<H::Module>));
            client
        };
        Blocked { client, result: None }
    }
}

impl Blocked {
    pub fn ticket(&self) -> Ticket {
        self.client.addr()
    }

    pub fn resume_with(mut self, result: Box<dyn Any + Send>) {
        self.result = Some(result);
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        let parcel: Box<Parcel> = Box::new(self.result.take());
        // SAFETY: the handle is valid until this one call, and `on_free` gets the parcel.
        unsafe { api!(RedisModule_UnblockClient)(self.client, Box::into_raw(parcel).cast()) };
    }
}

unsafe extern "C" fn on_resume<H: Resume>(
    context: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server is the caller, and the private data is the parcel.
    unsafe {
        dispatch::<H::Module>(context, argv, argc, |module, context, arguments| {
            let parcel = api!(RedisModule_GetBlockedClientPrivateData)(context.0).cast::<Parcel>();
            let result = parcel.as_mut().and_then(Option::take).expect("the worker has finished");
            H::resume(module, context, arguments, result);
        })
    }
}

unsafe extern "C" fn on_disconnect<M: Module>(
    context: *mut RedisModuleCtx,
    client: *mut RedisModuleBlockedClient,
) {
    let event = ServerEvent::ClientLeft(client.addr());
    // SAFETY: the server is the caller.
    unsafe { notify(|module: &M| module.server_event(&Context(context), event)) }
}

unsafe extern "C" fn on_free(_: *mut RedisModuleCtx, parcel: *mut c_void) {
    // SAFETY: `Blocked::drop` boxed it, and the server calls this once.
    guard(|| drop(unsafe { Box::from_raw(parcel.cast::<Parcel>()) }));
}
