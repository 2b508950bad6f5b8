//! When `MODULE UNLOAD` is safe. The server frees a module's commands while connections and ACL
//! rules still point to them, and then crashes or runs one command in place of another.

use crate::host::{Called, Context};

pub(super) fn check_nothing_refers_to_commands(context: &Context) -> Result<(), &'static str> {
    let (Called::Text(clients), Called::List(users)) =
        (context.call(c"CLIENT", &[b"LIST"]), context.call(c"ACL", &[b"LIST"]))
    else {
        return Err("CLIENT LIST or ACL LIST is not available");
    };
    let is_in_multi = |field: &str| field.starts_with("flags=") && field.contains('x');
    if clients.split_whitespace().any(|field| field.starts_with("cmd=jwt.") || is_in_multi(field)) {
        return Err("a connection is in MULTI, or its last command was one of the module's");
    }
    let names_commands = |rule: &str| {
        rule.strip_prefix(['+', '-']).is_some_and(|name| name.starts_with("jwt.") || name == "@jwt")
    };
    let has_such_rule = |user: &Called| match user {
        Called::Text(rules) => rules.split([' ', '(', ')']).any(names_commands),
        _ => true,
    };
    if users.iter().any(has_such_rule) { Err("an ACL rule names its commands") } else { Ok(()) }
}
