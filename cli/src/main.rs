//! The program `redis-jwt`: a client of the module, which holds no keys and decides nothing itself.
//!
//! `serve` answers gateways, `operator` has the other commands, and both reach the module through
//! `token` and `redis`. Both put what they ask of a token into words through `demands`. Everything
//! runs on one thread.

mod demands;
mod operator;
mod redis;
mod serve;
mod text;
mod token;

use std::process::ExitCode;
use std::{env, io};

use clap::{Parser, Subcommand};

/// Puts the redis-jwt module behind a gateway, and runs it on every node.
#[derive(Parser)]
#[command(name = "redis-jwt", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    redis: redis::Options,
}

#[derive(Subcommand)]
enum Command {
    Serve(serve::Options),
    #[command(flatten)]
    Operator(operator::Command),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Arguments { command, redis } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) if error.use_stderr() => return refuse(&error),
        Err(help) => help.exit(),
    };
    let result = match command {
        Command::Serve(options) => serve::run(&redis, options).await.map(|()| ExitCode::SUCCESS),
        Command::Operator(command) => operator::run(&redis, command).await,
    };
    result.unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        if error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::BrokenPipe) {
            eprintln!("redis-jwt: {error:#}");
        }
        ExitCode::FAILURE
    })
}

/// A URL in the wrong place would be quoted, with its password.
fn refuse(error: &clap::Error) -> ExitCode {
    let urls = env::args_os().filter_map(|word| word.into_string().ok());
    let hide = |text: String, url: String| text.replace(&url, "a URL, which goes after --redis");
    eprint!("{}", urls.filter(|word| word.contains("://")).fold(error.to_string(), hide));
    ExitCode::from(2)
}
