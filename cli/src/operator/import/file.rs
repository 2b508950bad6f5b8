//! `import --file`: the bans and blocks that this program has listed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use redis::cmd;
use serde::{Deserialize, Serialize};

use super::{REASON, Refused, lasting, restoring};
use crate::operator::bans::Banned;
use crate::operator::blocks::Block;
use crate::operator::output::{Output, Row};
use crate::operator::sweep::Job;
use crate::operator::{every_slot, writes};
use crate::redis::{Failure, Redis, server_millis, slot_of};

const LINES_AT_ONCE: usize = 1000;
const MAX_LINE_BYTES: u64 = 128 << 10;

#[derive(Deserialize)]
#[serde(untagged)]
enum Line {
    Ban(Banned),
    Block(Block),
}

#[derive(Default, Serialize)]
struct Imported {
    bans: usize,
    blocks: usize,
    /// Bans and blocks that have run out since.
    over: usize,
    refused: Refused,
}

impl Row for Imported {
    fn lines(&self) -> Vec<String> {
        let Self { bans, blocks, over, refused: Refused(refused) } = self;
        vec![format!(
            "Restored: bans {bans}, blocks {blocks}. Over by now: {over}. Bad lines: {refused}."
        )]
    }
}

pub async fn run(redis: &Redis, out: &mut Output, path: &Path) -> anyhow::Result<()> {
    let unreadable = || format!("cannot read {}", path.display());
    let file = File::open(path).with_context(unreadable)?;
    let mut text = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file));
    let mut lines =
        std::iter::from_fn(|| next_line(&mut text).transpose()).zip(1usize..).peekable();
    let mut imported = Imported::default();
    while lines.peek().is_some() {
        let (now, mut bans) = (server_millis(redis).await?, Vec::new());
        for (line, number) in lines.by_ref().take(LINES_AT_ONCE) {
            let line = match parse(&line.with_context(unreadable)?) {
                Ok(Some(line)) => line,
                Ok(None) => continue,
                Err(why) => {
                    imported.refused.add(out, format_args!("line {number}"), why);
                    continue;
                }
            };
            let (Line::Ban(Banned { until, .. }) | Line::Block(Block { until, .. })) = line;
            match line {
                _ if until.is_some_and(|until| until <= now) => imported.over += 1,
                Line::Ban(Banned { realm, subject, .. }) => {
                    let ban = cmd("JWT.BAN")
                        .arg((&subject, lasting(until, now), "REALM", realm, REASON))
                        .take();
                    bans.push((number, (slot_of(&subject), ban)));
                }
                Line::Block(block) => imported.block(redis, out, number, &block, now).await?,
            }
        }
        imported.ban(redis, out, bans).await?;
        out.progress(format_args!(
            "{} bans and {} blocks restored",
            imported.bans, imported.blocks
        ));
    }
    Ok(out.row(&imported)?)
}

impl Imported {
    async fn ban(
        &mut self,
        redis: &Redis,
        out: &mut Output,
        bans: Vec<(usize, Job)>,
    ) -> anyhow::Result<()> {
        let (numbers, jobs): (Vec<_>, Vec<_>) = bans.into_iter().unzip();
        for (number, reply) in
            numbers.into_iter().zip(writes::send(redis, out, "bans", &jobs).await?)
        {
            match reply {
                Ok(_) => self.bans += 1,
                Err(failure) => self.refuse(out, number, &failure)?,
            }
        }
        Ok(())
    }

    async fn block(
        &mut self,
        redis: &Redis,
        out: &mut Output,
        number: usize,
        block: &Block,
        now: i64,
    ) -> anyhow::Result<()> {
        match every_slot::send(redis, out, |route: &str, _| restoring(block, route, now)).await {
            Ok(_) => self.blocks += 1,
            Err(error) => self.refuse(out, number, &error.downcast()?)?,
        }
        Ok(())
    }

    fn refuse(&mut self, out: &mut Output, number: usize, failure: &Failure) -> anyhow::Result<()> {
        ensure!(!failure.may_pass(), "{failure}, so this is not complete: run it again");
        self.refused.add(out, format_args!("line {number}"), failure);
        Ok(())
    }
}

/// Of a line that is too long, only the start.
fn next_line(text: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    text.take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        text.skip_until(b'\n')?;
    }
    Ok((!line.is_empty()).then_some(line))
}

/// `None` for a blank line. Files that were joined can have a byte order mark on any.
fn parse(line: &[u8]) -> Result<Option<Line>, String> {
    if line.len() as u64 > MAX_LINE_BYTES {
        return Err(format!("it is longer than {MAX_LINE_BYTES} bytes"));
    }
    let text = str::from_utf8(line).map_err(|_| "it is not UTF-8")?;
    let text = text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
    let unknown = |_| "it is no line of `bans --json` or `blocks --json`".into();
    (!text.is_empty()).then(|| serde_json::from_str(text).map_err(unknown)).transpose()
}
