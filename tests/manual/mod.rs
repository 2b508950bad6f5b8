//! The manual and the example config, held against a running module.

mod access;
mod issuers;
mod links;
mod reference;
mod transcripts;
mod tutorial;

use std::fs;
use std::path::Path;

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// Each second-level heading, with its text.
fn sections(page: &str) -> Vec<(&str, &str)> {
    page.split("\n## ").skip(1).map(|section| section.split_once('\n').unwrap()).collect()
}

/// The fenced blocks in one language.
fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// The indented lines, which show calls.
fn calls(section: &str) -> impl Iterator<Item = &str> {
    section.lines().filter(|line| line.starts_with("    JWT.")).map(str::trim)
}

/// In the pattern, `...` stands for anything.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once("...") else { return pattern == text };
    text.strip_prefix(start).is_some_and(|text| {
        (0..=text.len()).filter_map(|skip| text.get(skip..)).any(|rest| matches(pattern, rest))
    })
}
