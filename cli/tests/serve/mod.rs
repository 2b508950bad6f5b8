//! `redis-jwt serve`.

mod checking;
mod config;
mod ending;
mod floods;
mod introspection;
mod limits;
mod logouts;
mod metrics;
mod outages;
mod resources;
mod topologies;

use testkit::{Server, Service, Setup};

fn serving(config: &str) -> (Server, Service) {
    let server = Setup::hs256().start();
    let service = Service::configured(&server.url(), config);
    (server, service)
}
