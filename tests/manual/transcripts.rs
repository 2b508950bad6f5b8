//! Each `console` block is replayed through the server's own command-line client.
//!
//! | Line | |
//! |---|---|
//! | `> command` | is sent, and the lines after it are its reply, in which `...` matches anything |
//! | `# $name is a token with {claims}` | signs a token for later commands |
//! | `# jwt-events: {event}` | is what the last command published |

use std::collections::BTreeMap;

use testkit::*;

use super::{blocks, matches, read};

fn replay(transcript: &str) {
    let server = Setup::hs256().file("jwt.secret", SECRET.to_uppercase()).start();
    let subscriber = server.subscribe();
    let mut values = BTreeMap::new();
    let mut last_event = None;
    let mut lines = transcript.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some(command) = line.strip_prefix("> ") {
            let command = command.replace("/etc/redis/", "");
            let words =
                command.split(' ').map(|word| values.get(word).map_or(word, String::as_str));
            let output = cli()
                .args(["-3", "--no-raw", "-s", "socket"])
                .args(words)
                .current_dir(server.folder())
                .output();
            let reply = String::from_utf8(output.unwrap().stdout).unwrap();
            let reply = reply.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
            let expected = std::iter::from_fn(|| lines.next_if(|l| !l.starts_with(['>', '#'])));
            let expected = expected.collect::<Vec<_>>().join("\n");
            assert!(matches(&expected, &reply), "> {command}\n{reply}\nis not\n{expected}");
            last_event = last_message(&server, &subscriber);
        } else if let Some((name, claims)) = line[2..].split_once(" is a token with ") {
            values.insert(name, token(serde_json::from_str(claims).unwrap()));
        } else if let Some(expected) = line.strip_prefix("# jwt-events: ") {
            assert!(matches(expected, last_event.as_deref().unwrap()), "{last_event:?}");
        }
    }
}

fn last_message(server: &Server, subscriber: &Client) -> Option<String> {
    server.ask("PUBLISH jwt-events end");
    let next = || shown(&subscriber.receive().into_sequence().unwrap()[2]);
    std::iter::repeat_with(next).take_while(|message| message != "end").last()
}

#[test]
fn each_transcript_is_true() {
    for page in ["README.md", "docs/commands.md", "docs/recipes.md"] {
        let text = read(page);
        let transcripts = blocks(&text, "console");
        assert!(!transcripts.is_empty(), "{page}");
        transcripts.into_iter().for_each(replay);
    }
}
