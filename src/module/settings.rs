//! All settings together: from load arguments, directives and `CONFIG SET`.

use std::num::NonZero;
use std::path::PathBuf;
use std::thread::available_parallelism;

use super::trace::EmptyStart;
use super::valkey;
use crate::base::setting::{Count, Group, Input, Seconds, settings, unknown};
use crate::engine::ServerSettings;
use crate::host::{self, Args, Context, Module, Setting};
use crate::revocation::Topology;
use crate::token::RealmSettings;

const AT_LOAD_ONLY: [&str; 2] = ["token-prefix", "workers"];
const MAX_VALUE_BYTES: usize = 64 << 10;

settings! {
    /// `docs/configuration.md` describes each.
    ModuleSettings {
        "realms-file" => realms_file: Option<PathBuf> = None,
        "file-refresh" => file_refresh: Seconds<0> = Seconds(5),
        "jwks-cache-dir" => jwks_cache_dir: Option<PathBuf> = None,
        "empty-start" => empty_start: EmptyStart = EmptyStart::New,
        "replica-wait-ms" => replica_wait_ms: Count<60_000> = Count(250),
        "workers" => workers: Count<64> = Count(spare_cores()),
    }
}

/// At least one, so that a flood of slow signatures never has the main thread to itself.
fn spare_cores() -> usize {
    (available_parallelism().map_or(1, NonZero::get) - 1).clamp(1, 4)
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct AllSettings {
    pub default_realm: RealmSettings,
    pub server: ServerSettings,
    pub module: ModuleSettings,
}

impl AllSettings {
    pub fn from_load_arguments(context: &Context, mut arguments: Args) -> Result<Self, String> {
        let mut settings = Self::default();
        if valkey::hangs_blocked_pipelines(context) {
            settings.module.workers = Count(0);
        }
        while let Some(name) = arguments.next() {
            let name = String::from_utf8_lossy(name).to_ascii_lowercase();
            let name = name.strip_prefix("jwt.").unwrap_or(&name);
            settings.group(name)?;
            settings.set(
                name,
                arguments.next().ok_or_else(|| format!("{name}: its value is missing"))?,
            )?;
        }
        Ok(settings)
    }

    /// These values become the defaults, so a directive wins, and `CONFIG REWRITE` lasts.
    pub fn register<M: Module>(mut self, context: &Context) -> Result<host::Settings, String> {
        let settings = self.groups().into_iter().flat_map(|group| {
            group.names().iter().map(|&name| Setting {
                name,
                default: group.get(name).expect("a group has its own names"),
                at_load_only: AT_LOAD_ONLY.contains(&name),
                normalise: |name, value| Self::default().set(name, value),
            })
        });
        host::Settings::register::<M>(context, settings)
    }

    pub fn from_server(registered: &host::Settings, topology: Topology) -> Result<Self, String> {
        let mut settings = Self::default();
        for (name, value) in registered.values() {
            settings.set(name, value.as_bytes())?;
        }
        settings.default_realm.check()?;
        if topology == Topology::Cluster && settings.server.max_entries.0 > 0 {
            return Err("max-entries: a cluster cannot keep to it, so use maxmemory".into());
        }
        Ok(settings)
    }

    /// Returns the value in its usual spelling.
    fn set(&mut self, name: &str, value: &[u8]) -> Result<String, String> {
        let text = str::from_utf8(value)
            .ok()
            .filter(|text| text.len() <= MAX_VALUE_BYTES && !text.contains(char::is_control));
        let text = text
            .ok_or_else(|| format!("{name}: expected one line of UTF-8 text, of 64 KB at most"))?;
        let group = self.group(name)?;
        group.set(name, Input::Text(text))?;
        Ok(group.get(name).expect("it was just set"))
    }

    fn group(&mut self, name: &str) -> Result<&mut dyn Group, String> {
        self.groups()
            .into_iter()
            .find(|group| group.names().contains(&name))
            .ok_or_else(|| unknown(name))
    }

    fn groups(&mut self) -> [&mut dyn Group; 3] {
        [&mut self.default_realm, &mut self.server, &mut self.module]
    }
}
