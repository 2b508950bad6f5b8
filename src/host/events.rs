//! Key events, server events, the timer and `INFO`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{ptr, slice};

use redis_module::raw::{
    self, RedisModuleCtx, RedisModuleEvent, RedisModuleInfoCtx, RedisModuleString,
};

use super::boundary::guard;
use super::instance::instance;
use super::string::bytes_of;
use super::{Context, Info, Module, OK, ServerEvent, Source};

/// Redis and Valkey agree on the ids below 18.
const SERVER_EVENTS: [u64; 11] = [
    raw::REDISMODULE_EVENT_PERSISTENCE,
    raw::REDISMODULE_EVENT_FORK_CHILD,
    raw::REDISMODULE_EVENT_MASTER_LINK_CHANGE,
    raw::REDISMODULE_EVENT_REPLICA_CHANGE,
    raw::REDISMODULE_EVENT_CRON_LOOP,
    raw::REDISMODULE_EVENT_FLUSHDB,
    raw::REDISMODULE_EVENT_SWAPDB,
    raw::REDISMODULE_EVENT_LOADING,
    raw::REDISMODULE_EVENT_REPL_ASYNC_LOAD,
    raw::REDISMODULE_EVENT_CONFIG,
    raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED,
];

/// The steps of an atomic slot migration, in the releases that have one.
const REDIS_SLOT_MIGRATION: u64 = 18;
const VALKEY_SLOT_MIGRATION: u64 = 19;

/// From Redis 8.2, for a key that a command has replaced with one of another type.
const NOTIFY_TYPE_CHANGED: c_int = 1 << 16;

/// `NEW` and `LOADED` cover every way in which a key arrives, and `ALL` has neither. Without
/// `STRING`, a `SET` of an existing key does not call the module.
const KEY_EVENTS: c_int = raw::REDISMODULE_NOTIFY_NEW
    | raw::REDISMODULE_NOTIFY_LOADED
    | raw::REDISMODULE_NOTIFY_HASH
    | NOTIFY_TYPE_CHANGED
    | raw::REDISMODULE_NOTIFY_GENERIC
    | raw::REDISMODULE_NOTIFY_EXPIRED
    | raw::REDISMODULE_NOTIFY_EVICTED;

pub(super) fn subscribe<M: Module>(context: &Context) -> Result<(), String> {
    // SAFETY: the context is live, and the callback has the signature that the server expects.
    let to_server_event = |id| unsafe {
        let event = RedisModuleEvent { id, dataver: 1 };
        api!(RedisModule_SubscribeToServerEvent)(context.0, event, Some(on_server_event::<M>)) == OK
    };
    // A release that refuses this has no such migration.
    to_server_event(
        context.valkey_version().map_or(REDIS_SLOT_MIGRATION, |_| VALKEY_SLOT_MIGRATION),
    );
    // SAFETY: the context is live, and the callbacks have the signatures that the server expects.
    let subscribed = unsafe {
        SERVER_EVENTS.into_iter().all(to_server_event)
            && api!(RedisModule_SubscribeToKeyspaceEvents)(
                context.0,
                KEY_EVENTS,
                Some(on_key_event::<M>),
            ) == OK
            && api!(RedisModule_RegisterInfoFunc)(context.0, Some(on_info::<M>)) == OK
    };
    if subscribed { Ok(()) } else { Err("the server refused an event subscription".into()) }
}

impl Context {
    /// While a timer is pending, the server refuses `MODULE UNLOAD`.
    pub fn start_timer<M: Module>(&self, millis: i64, id: usize) {
        let data = ptr::without_provenance_mut(id);
        // SAFETY: the context is live, and the callback takes its data for a number.
        unsafe { api!(RedisModule_CreateTimer)(self.0, millis, Some(on_timer::<M>), data) };
    }
}

/// # Safety
/// For the server's callbacks alone.
pub(super) unsafe fn notify<M: Module>(handle: impl FnOnce(&M)) {
    // SAFETY: the caller's contract.
    if let Some(module) = unsafe { instance::<M>() }
        && guard(|| handle(module)).is_none()
    {
        guard(|| module.recover());
    }
}

unsafe extern "C" fn on_key_event<M: Module>(
    context: *mut RedisModuleCtx,
    _: c_int,
    event: *const c_char,
    name: *mut RedisModuleString,
) -> c_int {
    // SAFETY: the server is the caller, and its pointers live for this call.
    unsafe {
        notify(|module: &M| {
            let name = bytes_of(name);
            if module.follows_key(name) {
                module.key_event(&Context(context), CStr::from_ptr(event), name);
            }
        });
    }
    OK
}

unsafe extern "C" fn on_server_event<M: Module>(
    context: *mut RedisModuleCtx,
    event: RedisModuleEvent,
    subevent: u64,
    data: *mut c_void,
) {
    // A forked child reports its own saving too, and has none of the module's threads.
    if event.id == raw::REDISMODULE_EVENT_PERSISTENCE && Context(context).flags().is_child() {
        return;
    }
    let event = match (event.id, subevent) {
        (raw::REDISMODULE_EVENT_CRON_LOOP, _) => ServerEvent::Cron,
        (raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED, _) => ServerEvent::RoleChanged,
        (REDIS_SLOT_MIGRATION | VALKEY_SLOT_MIGRATION, _) => ServerEvent::SlotsMoving,
        // SAFETY: the server is the caller, and this is the data of this event.
        (raw::REDISMODULE_EVENT_CONFIG, _) => unsafe {
            let change = &*data.cast::<raw::RedisModuleConfigChangeV1>();
            let names = slice::from_raw_parts(change.config_names, change.num_changes as usize);
            return notify(|module: &M| {
                let names: Vec<_> = names.iter().map(|&name| CStr::from_ptr(name)).collect();
                module.settings_named(&Context(context), &names);
            });
        },
        (raw::REDISMODULE_EVENT_FLUSHDB, raw::REDISMODULE_SUBEVENT_FLUSHDB_END) => {
            // SAFETY: this is the data of this event.
            let flush = unsafe { &*data.cast::<raw::RedisModuleFlushInfoV1>() };
            ServerEvent::Flushed(flush.dbnum.try_into().ok())
        }
        (raw::REDISMODULE_EVENT_SWAPDB, _) => {
            // SAFETY: this is the data of this event.
            let swap = unsafe { &*data.cast::<raw::RedisModuleSwapDbInfoV1>() };
            ServerEvent::Swapped(swap.dbnum_first as u32, swap.dbnum_second as u32)
        }
        (raw::REDISMODULE_EVENT_LOADING, _) => match subevent {
            raw::REDISMODULE_SUBEVENT_LOADING_RDB_START => ServerEvent::LoadBegan(Source::Snapshot),
            raw::REDISMODULE_SUBEVENT_LOADING_AOF_START => ServerEvent::LoadBegan(Source::Aof),
            raw::REDISMODULE_SUBEVENT_LOADING_REPL_START => ServerEvent::LoadBegan(Source::Primary),
            _ => ServerEvent::LoadEnded {
                is_complete: subevent == raw::REDISMODULE_SUBEVENT_LOADING_ENDED,
            },
        },
        (raw::REDISMODULE_EVENT_REPL_ASYNC_LOAD, _) => {
            ServerEvent::LoadEnded { is_complete: false }
        }
        (raw::REDISMODULE_EVENT_FORK_CHILD, raw::REDISMODULE_SUBEVENT_FORK_CHILD_BORN)
        | (
            raw::REDISMODULE_EVENT_PERSISTENCE,
            raw::REDISMODULE_SUBEVENT_PERSISTENCE_SYNC_RDB_START,
        ) => ServerEvent::SaveBegan,
        (raw::REDISMODULE_EVENT_FORK_CHILD, _)
        | (raw::REDISMODULE_EVENT_PERSISTENCE, raw::REDISMODULE_SUBEVENT_PERSISTENCE_ENDED) => {
            ServerEvent::SaveEnded
        }
        (raw::REDISMODULE_EVENT_MASTER_LINK_CHANGE, _) => {
            ServerEvent::LinkChanged { is_up: subevent == raw::REDISMODULE_SUBEVENT_MASTER_LINK_UP }
        }
        (raw::REDISMODULE_EVENT_REPLICA_CHANGE, _) => ServerEvent::ReplicasChanged,
        _ => return,
    };
    // SAFETY: the server is the caller.
    unsafe { notify(|module: &M| module.server_event(&Context(context), event)) }
}

unsafe extern "C" fn on_timer<M: Module>(context: *mut RedisModuleCtx, id: *mut c_void) {
    let event = ServerEvent::Timer(id.addr());
    // SAFETY: the server is the caller.
    unsafe { notify(|module: &M| module.server_event(&Context(context), event)) }
}

unsafe extern "C" fn on_info<M: Module>(info: *mut RedisModuleInfoCtx, for_crash_report: c_int) {
    // A crash report comes from any thread at any moment, so no state is safe to read.
    if for_crash_report != 0 {
        return;
    }
    // SAFETY: the server is the caller. Adding the section fails if it was not asked for.
    guard(|| unsafe {
        if let Some(module) = instance::<M>()
            && api!(RedisModule_InfoAddSection)(info, c"".as_ptr()) == OK
        {
            module.info(&mut Info(info));
        }
    });
}
