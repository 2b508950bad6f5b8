//! A gateway with all that is behind it. Only the ports differ from the example's.

use testkit::*;

use crate::application;
use crate::example::{self, Running};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Nginx,
    Traefik,
    Caddy,
}

pub struct Gateway {
    _running: Running,
    pub service: Service,
    pub redis: Server,
    pub port: u16,
}

impl Gateway {
    pub fn start(kind: Kind) -> Self {
        Self::with_config(kind, &example::read("serve.toml"))
    }

    pub fn with_config(kind: Kind, config: &str) -> Self {
        let redis = Setup::hs256().line("jwt.logout-audience web").start();
        let service = Service::configured(&redis.url(), config);
        let (folder, port, application) = (redis.folder(), free_port(), application::start());
        example::copy_to(folder, |text| {
            // In this order, since a port that is put in may begin with 3000.
            text.replace(":3000", &format!(":{application}"))
                .replace(":8080", &format!(":{port}"))
                .replace(":8480", &format!(":{}", service.port))
        });
        // Started by root, conda-forge's nginx wants a group `nobody`, which Debian lacks.
        let one_process = "daemon off; master_process off; user daemon;";
        let command: &[&str] = match kind {
            Kind::Nginx => {
                &["nginx", "-e", "stderr", "-p", ".", "-c", "nginx.conf", "-g", one_process]
            }
            Kind::Traefik => &["traefik", "--configFile", "traefik.yml"],
            Kind::Caddy => &["caddy", "run", "--config", "Caddyfile"],
        };
        let _running = Running::start(folder, command, port);
        let gateway = Self { _running, service, redis, port };
        eventually("it has its routes", || gateway.request("GET /", &[], "").status != 404);
        gateway
    }

    pub fn request(&self, start: &str, headers: &[&str], body: &str) -> Response {
        Http::to(self.port).request(start, headers, body)
    }

    pub fn get(&self, token: &str) -> Response {
        self.request("GET /orders", &[&bearer(token)], "")
    }
}

pub fn bearer(token: &str) -> String {
    format!("Authorization: Bearer {token}")
}
