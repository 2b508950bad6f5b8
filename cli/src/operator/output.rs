//! Results go to standard output. Progress, notes and failures go to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::pin::pin;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde::Serialize;
use tokio::time::timeout;

const PROGRESS_PAUSE: Duration = Duration::from_secs(1);

/// A result, which has a form for programs and one for people.
pub trait Row: Serialize {
    fn lines(&self) -> Vec<String>;
}

pub struct Output {
    is_json: bool,
    has_failed: bool,
    last_progress: Instant,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, has_failed: false, last_progress: Instant::now() }
    }

    pub fn row(&self, row: &impl Row) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        if self.is_json {
            return writeln!(stdout, "{}", printable_json(&serde_json::to_string(row)?));
        }
        row.lines().iter().try_for_each(|line| writeln!(stdout, "{}", printable(line.trim_end())))
    }

    /// A line that only people need.
    pub fn heading(&self, line: &str) -> io::Result<()> {
        if self.is_json { Ok(()) } else { writeln!(io::stdout(), "{line}") }
    }

    pub fn note(&self, message: impl Display) {
        note(message);
    }

    /// The command goes on with the other nodes, and exits with 1.
    pub fn fail(&mut self, message: impl Display) {
        self.has_failed = true;
        note(message);
    }

    /// Quick work shows none.
    pub fn progress(&mut self, message: impl Display) {
        if self.last_progress.elapsed() >= PROGRESS_PAUSE {
            self.last_progress = Instant::now();
            note(message);
        }
    }

    pub async fn while_waiting<T>(&mut self, message: &str, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            match timeout(PROGRESS_PAUSE, &mut work).await {
                Ok(result) => return result,
                Err(_) => self.progress(message),
            }
        }
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

/// A closed standard error must not stop a revocation half way.
fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "redis-jwt: {}", printable(&message.to_string()));
}

/// Subjects and claims are users' text, which must not start a line or steer the terminal.
fn printable(line: &str) -> String {
    let mut printable = String::with_capacity(line.len());
    for letter in line.chars() {
        match letter {
            '"' | '\'' | '\\' => printable.push(letter),
            _ => printable.extend(letter.escape_debug()),
        }
    }
    printable
}

/// The same for JSON, which may leave such letters as they are.
fn printable_json(json: &str) -> String {
    let mut printable = String::with_capacity(json.len());
    for letter in json.chars() {
        if (letter.is_ascii() && !letter.is_control()) || letter.escape_debug().len() == 1 {
            printable.push(letter);
        } else {
            let escaped = |unit: &u16| format!("\\u{unit:04x}");
            printable.extend(letter.encode_utf16(&mut [0; 2]).iter().map(escaped));
        }
    }
    printable
}

/// In quotes, unless it is one plain word.
pub fn word(text: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_.:/@|+*".contains(letter);
    if !text.is_empty() && text.chars().all(is_plain) { text.into() } else { format!("{text:?}") }
}
