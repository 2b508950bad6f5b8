//! One call from the server, and what can be asked of the server during it.

use std::ffi::c_int;
use std::ptr;

use redis_module::raw::{self, RedisModuleCtx};

use super::OK;
use super::string::one_line;

pub struct Context(pub(super) *mut RedisModuleCtx);

#[derive(Clone, Copy)]
pub struct Flags(u32);

impl Flags {
    pub fn is_cluster(self) -> bool {
        self.0 & raw::REDISMODULE_CTX_FLAGS_CLUSTER != 0
    }

    pub fn is_replica(self) -> bool {
        self.0 & raw::REDISMODULE_CTX_FLAGS_SLAVE != 0
    }

    /// For a replica.
    pub fn is_link_up(self) -> bool {
        self.0 & raw::REDISMODULE_CTX_FLAGS_REPLICA_IS_ONLINE != 0
    }

    pub fn is_child(self) -> bool {
        self.0 & raw::REDISMODULE_CTX_FLAGS_IS_CHILD != 0
    }

    pub fn has_child(self) -> bool {
        self.0 & raw::REDISMODULE_CTX_FLAGS_ACTIVE_CHILD != 0
    }

    pub fn has_aof(self) -> bool {
        self.0 & raw::REDISMODULE_CTX_FLAGS_AOF != 0
    }

    pub fn takes_snapshots(self) -> bool {
        self.0 & raw::REDISMODULE_CTX_FLAGS_RDB != 0
    }

    pub fn is_loading(self) -> bool {
        self.0 & (raw::REDISMODULE_CTX_FLAGS_LOADING | raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING)
            != 0
    }

    pub fn is_in_transaction(self) -> bool {
        self.0 & raw::REDISMODULE_CTX_FLAGS_MULTI != 0
    }

    pub fn may_block(self) -> bool {
        use raw::{
            REDISMODULE_CTX_FLAGS_DENY_BLOCKING as DENY, REDISMODULE_CTX_FLAGS_LUA as LUA,
            REDISMODULE_CTX_FLAGS_MULTI as MULTI,
        };
        self.0 & (DENY | LUA | MULTI) == 0
    }
}

impl Context {
    /// Not free: the server works out its memory use for these.
    pub fn flags(&self) -> Flags {
        // SAFETY: the context is live.
        Flags(unsafe { api!(RedisModule_GetContextFlags)(self.0) } as u32)
    }

    /// Memory in use as a share of `maxmemory`, or 0 without one.
    pub fn memory_ratio(&self) -> f64 {
        // SAFETY: it takes nothing.
        unsafe { api!(RedisModule_GetUsedMemoryRatio)() }.into()
    }

    /// During `CLIENT PAUSE` or a failover, when a replicated write would crash the server.
    pub fn are_writes_paused(&self) -> bool {
        // SAFETY: it takes nothing.
        unsafe { api!(RedisModule_AvoidReplicaTraffic)() != 0 }
    }

    /// Any other allocation that fails aborts the server.
    pub fn can_allocate(&self, bytes: usize) -> bool {
        // SAFETY: the block is ours, and freeing null does nothing.
        unsafe {
            let block = api!(RedisModule_TryAlloc)(bytes);
            api!(RedisModule_Free)(block);
            !block.is_null()
        }
    }

    pub fn db(&self) -> u32 {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetSelectedDb)(self.0) as u32 }
    }

    /// `false` if there is no such database. In a command this changes the client's own.
    pub fn select(&self, db: u32) -> bool {
        // SAFETY: it takes nothing.
        let is_old = || unsafe { api!(RedisModule_GetServerVersion)() } < 0x07_02_00;
        // Before 7.2 a cluster node keeps databases that no client can reach.
        if db > 0 && is_old() && self.flags().is_cluster() {
            return false;
        }
        // SAFETY: the context is live, and the server checks the range.
        unsafe { api!(RedisModule_SelectDb)(self.0, db as c_int) == OK }
    }

    /// Selects each database in turn. Not for a command, whose client would stay on the last.
    pub fn dbs(&self) -> impl Iterator<Item = u32> {
        (0..).take_while(|&db| self.select(db))
    }

    /// The selected database's keys.
    pub fn db_size(&self) -> u64 {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_DbSize)(self.0) }
    }

    /// `None` on Redis.
    pub fn valkey_version(&self) -> Option<String> {
        let [version] = self.server_info(c"server", [c"valkey_version"]);
        version
    }
}

/// Unix milliseconds, on the clock that expires keys.
pub fn now() -> i64 {
    // SAFETY: it takes nothing.
    unsafe { api!(RedisModule_Milliseconds)() }
}

#[derive(Clone, Copy)]
pub enum Level {
    Notice,
    Warning,
}

/// Works on any thread.
pub fn log(level: Level, message: &str) {
    let level = match level {
        Level::Notice => c"notice",
        Level::Warning => c"warning",
    };
    // SAFETY: the format takes one C string, and the server logs without a context.
    unsafe {
        api!(RedisModule_Log)(
            ptr::null_mut(),
            level.as_ptr(),
            c"jwt: %s".as_ptr(),
            one_line(message).as_ptr(),
        )
    }
}
