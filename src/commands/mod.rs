//! Arguments in, reply out. A command is declared once, in its [`Definition`]: parsing, flags,
//! ACL categories and `COMMAND DOCS` follow from that.
#![forbid(unsafe_code)]

mod admin;
mod arguments;
mod audit;
mod block;
mod call;
mod check;
mod confirm;
mod definition;
mod explain;
mod offload;
mod reply;
mod revoke;
mod sessions;
mod subject;
mod values;

use call::{Command, Registered};

use crate::host::Registrar;
use crate::module::Jwt;

pub fn register(registrar: &Registrar<Jwt>) -> Result<(), String> {
    let commands = [
        add::<check::Check>,
        add::<check::Prove>,
        add::<check::IsRevoked>,
        add::<check::Consume>,
        add::<revoke::Revoke>,
        add::<revoke::RevokeId>,
        add::<revoke::EndSession>,
        add::<revoke::Logout>,
        add::<revoke::RevokeAll>,
        add::<block::Block>,
        add::<block::Unblock>,
        add::<block::Blocks>,
        add::<revoke::Adopt>,
        add::<sessions::StartSession>,
        add::<sessions::Sessions>,
        add::<sessions::EndOthers>,
        add::<audit::History>,
        add::<audit::Forget>,
        add::<subject::BumpVersion>,
        add::<subject::GetVersion>,
        add::<subject::SetVersion>,
        add::<subject::Ban>,
        add::<subject::IsBanned>,
        add::<subject::Unban>,
        add::<explain::Explain>,
        add::<admin::Health>,
        add::<admin::Reload>,
        add::<admin::Rebuild>,
    ];
    commands.iter().try_for_each(|add| add(registrar))
}

fn add<C: Command>(registrar: &Registrar<Jwt>) -> Result<(), String> {
    registrar.add::<Registered<C>>(&C::DEFINITION.spec(C::SINCE, registrar.is_cluster()))
}
