//! Registering a command with its metadata, and receiving its calls.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::{mem, ptr};

use redis_module::raw::{self, RedisModuleCtx, RedisModuleString};

use super::boundary::{INTERNAL_ERROR, guard};
use super::instance::instance;
use super::string::one_line;
use super::{Args, Context, Module, OK, Resume};

pub trait Handler: Resume {
    /// Replies, or blocks the client. The first argument is the command's name.
    fn handle(module: &Self::Module, context: &Context, arguments: Args);
}

pub struct Spec {
    pub name: &'static CStr,
    pub summary: &'static CStr,
    pub since: &'static CStr,
    pub complexity: &'static CStr,
    pub flags: String,
    pub categories: &'static str,
    /// As `COMMAND` shows it: with the name, and negative for "at least".
    pub arity: c_int,
    /// Argument 1 picks the cluster slot.
    pub routed: bool,
    pub arguments: Vec<Arg>,
}

#[derive(Clone, Copy)]
pub struct Arg {
    pub name: &'static CStr,
    pub kind: ArgKind,
    /// An argument with a keyword is optional.
    pub keyword: Option<&'static CStr>,
    pub repeats: bool,
}

#[derive(Clone, Copy)]
pub enum ArgKind {
    Text,
    Integer,
    UnixTime,
    /// The keyword alone.
    Flag,
    Block(&'static [Arg]),
    OneOf(&'static [Arg]),
}

pub struct Registrar<'a, M> {
    context: &'a Context,
    own_category: Option<&'static CStr>,
    module: PhantomData<M>,
}

impl<'a, M: Module> Registrar<'a, M> {
    pub(super) fn new(context: &'a Context) -> Self {
        // SAFETY: the context is live. The function is missing before Redis 7.4.
        let added = unsafe {
            raw::RedisModule_AddACLCategory
                .is_some_and(|add| add(context.0, M::NAME.as_ptr()) == OK)
        };
        Self { context, own_category: added.then_some(M::NAME), module: PhantomData }
    }

    pub fn is_cluster(&self) -> bool {
        self.context.flags().is_cluster()
    }

    pub fn add<H: Handler<Module = M>>(&self, spec: &Spec) -> Result<(), String> {
        let (context, name) = (self.context.0, spec.name.as_ptr());
        let own_category = self.own_category.map(CStr::to_string_lossy).unwrap_or_default();
        let categories = one_line(format!("{} {own_category}", spec.categories).trim());
        let mut lists = Vec::new();
        let mut key_specs = [route_by_first_argument(), zeroed()];
        let version = raw::RedisModuleCommandInfoVersion {
            version: 1,
            sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
            sizeof_keyspec: size_of::<raw::RedisModuleCommandKeySpec>(),
            sizeof_arg: size_of::<raw::RedisModuleCommandArg>(),
        };
        let info = raw::RedisModuleCommandInfo {
            version: &version,
            summary: spec.summary.as_ptr(),
            complexity: spec.complexity.as_ptr(),
            since: spec.since.as_ptr(),
            arity: spec.arity,
            key_specs: if spec.routed { key_specs.as_mut_ptr() } else { ptr::null_mut() },
            args: argument_list(&spec.arguments, true, &mut lists),
            ..zeroed()
        };
        // SAFETY: the context is live, the lists end in zeroes, and the server copies them.
        // Categories are missing before Redis 7.2.
        let added = unsafe {
            api!(RedisModule_CreateCommand)(
                context,
                name,
                Some(on_call::<H>),
                one_line(&spec.flags).as_ptr(),
                0,
                0,
                0,
            ) == OK
                && {
                    let command = api!(RedisModule_GetCommand)(context, name);
                    api!(RedisModule_SetCommandInfo)(command, &info) == OK
                        && raw::RedisModule_SetCommandACLCategories
                            .is_none_or(|set| set(command, categories.as_ptr()) == OK)
                }
        };
        if added { Ok(()) } else { Err(format!("the server refused the command {:?}", spec.name)) }
    }
}

/// A C struct of numbers and pointers.
trait Plain {}
impl Plain for raw::RedisModuleCommandInfo {}
impl Plain for raw::RedisModuleCommandKeySpec {}
impl Plain for raw::RedisModuleCommandArg {}

fn zeroed<T: Plain>() -> T {
    // SAFETY: zero is a valid number and a valid pointer.
    unsafe { mem::zeroed() }
}

/// As a key, of which nothing is read. Marked `NOT_KEY`, it would get no `MOVED` from Redis 8.
fn route_by_first_argument() -> raw::RedisModuleCommandKeySpec {
    let mut spec = raw::RedisModuleCommandKeySpec {
        flags: raw::REDISMODULE_CMD_KEY_RO.into(),
        begin_search_type: raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX,
        find_keys_type: raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_RANGE,
        ..zeroed()
    };
    spec.bs.index.pos = 1;
    spec.fk.range.keystep = 1;
    spec
}

/// `lists` keeps the nested lists alive.
fn argument_list(
    arguments: &[Arg],
    outermost: bool,
    lists: &mut Vec<Vec<raw::RedisModuleCommandArg>>,
) -> *mut raw::RedisModuleCommandArg {
    if arguments.is_empty() {
        return ptr::null_mut();
    }
    let describe = |argument: &Arg| {
        let (kind, parts) = match argument.kind {
            ArgKind::Text => (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING, &[][..]),
            ArgKind::Integer => {
                (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER, &[][..])
            }
            ArgKind::UnixTime => {
                (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_UNIX_TIME, &[][..])
            }
            ArgKind::Flag => {
                (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN, &[][..])
            }
            ArgKind::Block(parts) => {
                (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK, parts)
            }
            ArgKind::OneOf(parts) => {
                (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF, parts)
            }
        };
        let optional = if outermost && argument.keyword.is_some() {
            raw::REDISMODULE_CMD_ARG_OPTIONAL
        } else {
            0
        };
        let repeats = match (argument.repeats, argument.keyword) {
            (false, _) => 0,
            (true, None) => raw::REDISMODULE_CMD_ARG_MULTIPLE,
            (true, Some(_)) => {
                raw::REDISMODULE_CMD_ARG_MULTIPLE | raw::REDISMODULE_CMD_ARG_MULTIPLE_TOKEN
            }
        };
        raw::RedisModuleCommandArg {
            name: argument.name.as_ptr(),
            type_: kind,
            key_spec_index: -1,
            token: argument.keyword.map_or(ptr::null(), CStr::as_ptr),
            flags: (optional | repeats) as c_int,
            subargs: argument_list(parts, false, lists),
            ..zeroed()
        }
    };
    let list = arguments.iter().map(describe).chain([zeroed()]).collect();
    lists.push_mut(list).as_mut_ptr()
}

unsafe extern "C" fn on_call<H: Handler>(
    context: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server is the caller.
    unsafe { dispatch::<H::Module>(context, argv, argc, H::handle) }
}

/// # Safety
/// For a command's callbacks alone, with the pointers that the server gave them.
pub(super) unsafe fn dispatch<M: Module>(
    context: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
    run: impl FnOnce(&M, &Context, Args),
) -> c_int {
    let context = Context(context);
    // SAFETY: the caller's contract.
    let (module, arguments) = unsafe { (instance::<M>(), Args::new(argv, argc)) };
    if guard(|| run(module.expect("commands run after the load"), &context, arguments)).is_none() {
        guard(|| context.reply_error(&format!("ERR {INTERNAL_ERROR}")));
    }
    OK
}
