//! Reading and writing `INFO`.

use std::ffi::CStr;

use redis_module::raw::{RedisModuleInfoCtx, RedisModuleServerInfoData};

use super::Context;
use super::string::one_line;

/// One section of the server's own.
pub struct InfoSection<'a>(&'a Context, *mut RedisModuleServerInfoData);

impl Context {
    pub fn info_section(&self, section: &CStr) -> InfoSection<'_> {
        // SAFETY: the context is live.
        InfoSection(self, unsafe { api!(RedisModule_GetServerInfo)(self.0, section.as_ptr()) })
    }

    /// Fields of one section.
    pub fn server_info<const N: usize>(
        &self,
        section: &CStr,
        fields: [&CStr; N],
    ) -> [Option<String>; N] {
        let section = self.info_section(section);
        fields.map(|field| section.field(&field.to_string_lossy()))
    }
}

impl InfoSection<'_> {
    pub fn field(&self, name: &str) -> Option<String> {
        // SAFETY: the data lives as long as `self`, and the value is copied.
        unsafe {
            let value = api!(RedisModule_ServerInfoGetFieldC)(self.1, one_line(name).as_ptr());
            (!value.is_null()).then(|| CStr::from_ptr(value).to_string_lossy().into_owned())
        }
    }
}

impl Drop for InfoSection<'_> {
    fn drop(&mut self) {
        // SAFETY: the data is ours, and freed once.
        unsafe { api!(RedisModule_FreeServerInfo)(self.0.0, self.1) }
    }
}

/// The module's section. The server puts the module's name before each field.
pub struct Info(pub(super) *mut RedisModuleInfoCtx);

impl Info {
    pub fn field(&mut self, name: &str, value: &str) {
        // SAFETY: the context is live, and the strings are copied.
        unsafe {
            api!(RedisModule_InfoAddFieldCString)(
                self.0,
                one_line(name).as_ptr(),
                one_line(value).as_ptr(),
            )
        };
    }
}
