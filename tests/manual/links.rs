//! Every link between the pages leads somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use super::read;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let inside = |folder| fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(Result::unwrap);
    let readmes =
        inside("clients").chain(inside("examples")).map(|own| own.path().join("README.md"));
    let all = inside("docs").map(|own| own.path()).chain(readmes);
    let all = all.chain(["README.md", "CHANGELOG.md"].map(|page| Path::new(ROOT).join(page)));
    all.filter(|path| path.extension().is_some_and(|own| own == "md") && path.exists()).collect()
}

/// As GitHub makes it from a heading.
fn anchor(heading: &str) -> String {
    let kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
    heading.trim().to_lowercase().chars().filter(kept).collect::<String>().replace(' ', "-")
}

#[test]
fn each_link_has_its_file_and_its_heading() {
    let (mut broken, mut count) = (Vec::new(), 0);
    for page in pages() {
        let text = read(&page);
        let prose = text.split("```").step_by(2).collect::<String>();
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let target =
                    if target.is_dir() { target.join("README.md") } else { target.clone() };
                read(target).lines().any(|line| {
                    line.starts_with('#') && anchor(line.trim_start_matches('#')) == wanted
                })
            };
            count += 1;
            if !target.exists() || !(wanted.is_empty() || has_heading()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty() && count > 100, "{broken:#?}");
}
