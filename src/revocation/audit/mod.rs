//! The audit trail: a stream of all events, and a short list of each subject's, its history.
//!
//! Writing only adds. [`expired`] takes out what has passed its retention.

use serde::Deserialize;

use super::{Error, Keyspace, Kind, Scope, Write};
use crate::base::time::{Millis, SECOND, round_up_to_second};

pub const HISTORY_LENGTH: usize = 100;

/// So that one step holds the server up for a tenth of a millisecond or so.
const RECORDS_DROPPED_AT_ONCE: usize = 16;

#[derive(Clone, Copy)]
pub struct Retention {
    pub duration: Millis,
    pub now: Millis,
}

/// What is read back of a record.
#[derive(Deserialize)]
struct Record {
    at: Millis,
    realm: String,
    subject: Option<String>,
}

impl Retention {
    fn keeps(self, record: &str) -> bool {
        serde_json::from_str(record).is_ok_and(|Record { at, .. }| at >= self.now - self.duration)
    }

    /// A key that gets no more records goes away with its last. It does so at a whole second, so
    /// that the records of one second need only one such write.
    fn expire(self, keyspace: &impl Keyspace, name: String) -> Option<Write> {
        let ends = round_up_to_second(self.now + self.duration);
        let old = keyspace.extent(&name).and_then(|key| key.ends);
        old.is_none_or(|old| (old - ends).abs() >= SECOND).then_some(Write::ExpireAt { name, ends })
    }
}

/// Each write depends on the one before it, so the first that fails must end them.
pub fn add_to_stream(
    keyspace: &impl Keyspace,
    name: String,
    records: &[String],
    retention: Retention,
) -> Vec<Write> {
    let append = |record: &String| Write::Append { name: name.clone(), record: record.clone() };
    let mut writes: Vec<_> = records.iter().map(append).collect();
    writes.extend(retention.expire(keyspace, name));
    writes
}

/// Each write depends on the one before it, so the first that fails must end them.
pub fn add_to_history(
    keyspace: &impl Keyspace,
    name: String,
    records: &[String],
    retention: Retention,
) -> Vec<Write> {
    let length = keyspace.extent(&name).map_or(0, |list| list.length) + records.len();
    let records = records[records.len().saturating_sub(HISTORY_LENGTH)..].into();
    let mut writes = vec![Write::Push { name: name.clone(), records }];
    if length > HISTORY_LENGTH {
        writes.push(Write::Trim { name: name.clone(), length: HISTORY_LENGTH });
    }
    writes.extend(retention.expire(keyspace, name));
    writes
}

/// Newest first.
pub fn history(
    keyspace: &impl Keyspace,
    name: &str,
    count: usize,
    retention: Option<Retention>,
) -> Result<Vec<String>, Error> {
    let records = keyspace.items(name, 0, count.min(HISTORY_LENGTH) as i64 - 1)?.into_iter();
    let is_kept = |record: &String| retention.is_none_or(|retention| retention.keeps(record));
    Ok(records.take_while(is_kept).collect())
}

/// Drops a few of the stream's records that have passed their retention, and their copies in the
/// histories. Empty if there are none.
pub fn expired(
    keyspace: &impl Keyspace,
    scope: Scope,
    retention: Retention,
) -> Result<Vec<Write>, Error> {
    let (stream, oldest) = (scope.name(Kind::Audit, ""), retention.now - retention.duration);
    if oldest <= 0 || !keyspace.exists(&stream) {
        return Ok(Vec::new());
    }
    let records = keyspace.records_before(&stream, oldest, RECORDS_DROPPED_AT_ONCE)?;
    let first_kept = records.last().and_then(|(id, _)| id_after(id));
    let from_stream = first_kept.map(|first_kept| Write::DropRecords { name: stream, first_kept });
    let from_history = |(_, record): &(String, String)| {
        let Record { realm, subject, .. } = serde_json::from_str(record).ok()?;
        let (subject, slot) = subject.map(|name| (name.clone(), scope.naming.slot_of(&name)))?;
        let name =
            Scope { realm: &realm, slot: slot.as_ref(), ..scope }.name(Kind::History, &subject);
        keyspace.items(&name, -1, -1).ok()?.pop().filter(|last| !retention.keeps(last))?;
        Some(match history(keyspace, &name, HISTORY_LENGTH, Some(retention)).ok()?.len() {
            0 => Write::Delete { name: name.into() },
            length => Write::Trim { name, length },
        })
    };
    Ok(records.iter().filter_map(from_history).chain(from_stream).collect())
}

fn id_after(id: &str) -> Option<String> {
    let (millis, sequence) = id.split_once('-')?;
    Some(format!("{millis}-{}", sequence.parse::<u64>().ok()?.checked_add(1)?))
}
