//! Versions and bans: the operations on a subject's record.

use std::sync::Arc;

use super::engine::check_reach;
use super::event::{About, Action};
use super::names::{Kind, Naming};
use super::record::{BANNED_UNTIL, CUTOFF, FOR_GOOD, Record, VERSION};
use super::slot::Home;
use super::{Engine, Error, Store};
use crate::base::time::Millis;
use crate::token::Realm;

#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub realm: &'a str,
    pub name: &'a str,
}

impl<'a> Subject<'a> {
    pub(super) fn about(self) -> About<'a> {
        About { realm: self.realm, subject: Some(self.name), ..About::default() }
    }
}

/// Where a subject's keys are, once it is certain that this node has them.
pub(super) struct Place<'a> {
    pub realm: Arc<Realm>,
    home: Option<Home>,
    naming: &'a Naming,
}

impl Place<'_> {
    pub fn name(&self, kind: Kind, id: &str) -> String {
        self.naming.name(kind, &self.realm.name, self.home.as_ref(), id)
    }
}

/// A bump that can no longer fail for what is stored.
pub(super) struct Bump<'a> {
    name: &'a str,
    old: Record,
    version: i64,
}

impl<'a> Bump<'a> {
    pub fn plan(store: &impl Store, name: &'a str) -> Result<Self, Error> {
        let old = Record::read(store, name)?.unwrap_or_default();
        let at_its_end = || Error::Misuse("the subject's version is at its maximum".into());
        Ok(Self { name, old, version: old.version.checked_add(1).ok_or_else(at_its_end)? })
    }

    /// Neither the cutoff nor a ban ever moves back, even if the clock does.
    pub fn write(self, store: &impl Store, ban_until: Option<Millis>) -> Result<i64, Error> {
        let mut fields =
            vec![(VERSION, self.version), (CUTOFF, store.now().max(self.old.cutoff.unwrap_or(0)))];
        if let Some(until) = ban_until {
            let old = self.old.banned_until.unwrap_or(0);
            fields.push((
                BANNED_UNTIL,
                if until == FOR_GOOD || old == FOR_GOOD { FOR_GOOD } else { until.max(old) },
            ));
        }
        store.set_fields(self.name, &fields)?;
        Ok(self.version)
    }
}

impl Engine {
    pub fn version(&self, store: &impl Store, subject: Subject) -> Result<i64, Error> {
        Ok(self.read_record(store, subject)?.1.version)
    }

    pub fn is_banned(&self, store: &impl Store, subject: Subject) -> Result<bool, Error> {
        Ok(self.read_record(store, subject)?.1.is_banned(store.now()))
    }

    pub fn bump(&self, store: &impl Store, subject: Subject) -> Result<i64, Error> {
        let name = self.record_name(store, subject)?;
        let version = Bump::plan(store, &name)?.write(store, None)?;
        subject.about().announce(store, Action::Bump);
        Ok(version)
    }

    /// Without a `duration` the ban is for good.
    pub fn ban(
        &self,
        store: &impl Store,
        subject: Subject,
        duration: Option<Millis>,
    ) -> Result<i64, Error> {
        let name = self.record_name(store, subject)?;
        let until = duration.map_or(FOR_GOOD, |duration| store.now() + duration);
        let version = Bump::plan(store, &name)?.write(store, Some(until))?;
        subject.about().announce(store, Action::Ban);
        Ok(version)
    }

    /// Returns whether a ban was in force.
    pub fn unban(&self, store: &impl Store, subject: Subject) -> Result<bool, Error> {
        let (name, record) = self.read_record(store, subject)?;
        let banned = record.is_banned(store.now());
        if banned {
            store.delete_field(&name, BANNED_UNTIL)?;
            subject.about().announce(store, Action::Unban);
        }
        Ok(banned)
    }

    /// Returns the version in force.
    pub fn raise_version(
        &self,
        store: &impl Store,
        subject: Subject,
        version: i64,
    ) -> Result<i64, Error> {
        let (name, record) = self.read_record(store, subject)?;
        if version > record.version {
            store.set_fields(&name, &[(VERSION, version)])?;
            subject.about().announce(store, Action::Bump);
        }
        Ok(version.max(record.version))
    }

    pub(super) fn locate(&self, store: &impl Store, subject: Subject) -> Result<Place<'_>, Error> {
        let (realm, home) = (self.realm(subject.realm)?, self.naming.home_of(subject.name));
        check_reach(store, home.as_ref())?;
        Ok(Place { realm, home, naming: &self.naming })
    }

    fn record_name(&self, store: &impl Store, subject: Subject) -> Result<String, Error> {
        Ok(self.locate(store, subject)?.name(Kind::Subject, subject.name))
    }

    fn read_record(&self, store: &impl Store, subject: Subject) -> Result<(String, Record), Error> {
        let name = self.record_name(store, subject)?;
        let record = Record::read(store, &name)?.unwrap_or_default();
        Ok((name, record))
    }
}
