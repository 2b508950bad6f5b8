//! What a module is to the server, and its one instance.

use std::any::TypeId;
use std::ffi::{CStr, c_int};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::{Args, Context, Info};

/// Identifies a blocked client for as long as it is blocked.
pub type Ticket = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ServerEvent {
    /// `hz` times a second.
    Cron,
    /// Asked for with [`Context::start_timer`], under this id.
    Timer(usize),
    /// A blocked client has gone before its reply.
    ClientLeft(Ticket),
    RoleChanged,
    /// A step of an atomic slot migration, whose keys come and go without key events.
    SlotsMoving,
    /// One database, or all.
    Flushed(Option<u32>),
    Swapped(u32, u32),
    LoadBegan(Source),
    LoadEnded {
        is_complete: bool,
    },
    /// A snapshot may be written from the data as it is now.
    SaveBegan,
    SaveEnded,
    /// A replica's link to its primary.
    LinkChanged {
        is_up: bool,
    },
    /// One has come online, or left.
    ReplicasChanged,
}

/// Where a server loads its data from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Snapshot,
    Aof,
    Primary,
}

/// What the server tells a module. Any of these can be called from within another.
pub trait Module: Sized + 'static {
    const NAME: &CStr;
    const VERSION: c_int;

    fn load(context: &Context, arguments: Args) -> Result<Self, String>;
    /// An error refuses `MODULE UNLOAD`.
    fn check_unload(context: &Context) -> Result<(), &'static str>;
    /// After `CONFIG SET`. On an error the server puts the old values back.
    fn apply_settings(&self, context: &Context) -> Result<(), String>;
    /// After any successful `CONFIG SET`, with each name that it gave, changed or not.
    fn settings_named(&self, context: &Context, names: &[&CStr]);
    /// May read the key that it names, unless the event is `new` or `loaded`, and write nothing.
    fn key_event(&self, context: &Context, event: &CStr, name: &[u8]);
    fn follows_key(&self, name: &[u8]) -> bool;
    fn server_event(&self, context: &Context, event: ServerEvent);
    fn info(&self, info: &mut Info);
    /// An event was not handled to its end.
    fn recover(&self);
}

/// Not thread-local: another module's thread can hold the server's lock and cause key events.
static INSTANCE: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// The type comes first, so that it can be read without knowing it.
#[repr(C)]
struct Instance<M> {
    kind: TypeId,
    module: M,
}

/// `None` before the load, and for any type but the exported module's.
///
/// # Safety
/// The server's lock is held, and `'a` ends with the server's call.
pub(super) unsafe fn instance<'a, M: Module>() -> Option<&'a M> {
    let instance = INSTANCE.load(Relaxed);
    // SAFETY: the lock orders all accesses, the instance is dropped only between calls, and it is
    // read as an `M` only once its type has said so.
    unsafe {
        let is_wanted = *instance.cast::<TypeId>().as_ref()? == TypeId::of::<M>();
        is_wanted.then(|| &(*instance.cast::<Instance<M>>()).module)
    }
}

pub(super) fn install<M: Module>(module: M) {
    let instance = Instance { kind: TypeId::of::<M>(), module };
    INSTANCE.store(Box::into_raw(Box::new(instance)).cast(), Relaxed);
}

/// # Safety
/// `M` is the type that was installed, and no other call into the module is running.
pub(super) unsafe fn uninstall<M: Module>() {
    let instance = INSTANCE.swap(ptr::null_mut(), Relaxed).cast::<Instance<M>>();
    if !instance.is_null() {
        // SAFETY: `install` boxed it, and by the caller's contract nothing borrows it.
        drop(unsafe { Box::from_raw(instance) });
    }
}
