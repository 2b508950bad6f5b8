//! A real server in a temporary folder, which is also where relative paths point.

use std::net::TcpListener;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{env, fs, process};

use tempfile::TempDir;

use crate::{Client, SECRET, Signer, eventually};

fn binary() -> PathBuf {
    env::var_os("JWT_TEST_SERVER").unwrap_or("redis-server".into()).into()
}

/// The command-line client that came with the server.
pub fn cli() -> Command {
    let server = binary();
    let name = server.file_name().unwrap().to_str().unwrap().replace("-server", "-cli");
    Command::new(server.with_file_name(name))
}

/// By default the one that Cargo has built beside the running test.
pub fn module_path() -> String {
    let path = env::var_os("JWT_TEST_MODULE").map_or_else(module_beside_tests, Into::into);
    path.canonicalize().expect("the module is built").to_str().unwrap().into()
}

fn module_beside_tests() -> PathBuf {
    let name = format!("{}redis_jwt{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
    env::current_exe().unwrap().with_file_name(name)
}

/// Below the ports that the system hands out, so no outgoing connection takes it meanwhile.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || 12_000 + ((process::id() * 397 + TAKEN.fetch_add(1, Relaxed)) % 20_000) as u16;
    std::iter::repeat_with(next)
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

pub struct Setup {
    folder: TempDir,
    lines: Vec<String>,
    environment: Vec<(String, String)>,
    load_arguments: Option<String>,
    port: u16,
    is_sentinel: bool,
    may_panic: bool,
}

impl Setup {
    pub fn without_module() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            folder,
            lines: Vec::new(),
            environment: Vec::new(),
            load_arguments: None,
            port: 0,
            is_sentinel: false,
            may_panic: false,
        }
    }

    pub fn without_keys() -> Self {
        Self::without_module().load_with("")
    }

    /// Accepts what [`crate::token`] signs.
    pub fn hs256() -> Self {
        Self::without_keys().file("secret", SECRET).line("jwt.secret-file secret")
    }

    pub fn trusting(signer: &Signer) -> Self {
        Self::without_keys().file("keys", signer.key_file()).line("jwt.key-file keys")
    }

    pub fn sentinel() -> Self {
        Self { is_sentinel: true, ..Self::without_module() }.tcp()
    }

    pub fn load_with(self, arguments: &str) -> Self {
        Self { load_arguments: Some(arguments.into()), ..self }
    }

    /// Loads the tests' own build whatever `JWT_TEST_MODULE` says. Only that one panics on a token
    /// or session whose id ends in `panic-on-request`.
    pub fn panicking_on_request(self) -> Self {
        Self { may_panic: true, ..self }
    }

    /// A line of redis.conf.
    pub fn line(mut self, line: &str) -> Self {
        self.lines.push(line.into());
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.folder.path().join(name), contents).unwrap();
        self
    }

    /// Listens on loopback too, for replicas.
    pub fn tcp(self) -> Self {
        Self { port: free_port(), ..self }
    }

    /// So that a busy machine makes no replica late.
    pub fn patient(self) -> Self {
        self.line("jwt.replica-wait-ms 60000")
    }

    pub fn cluster_node(self) -> Self {
        self.tcp().line("cluster-enabled yes").line(&format!("cluster-port {}", free_port()))
    }

    #[track_caller]
    pub fn start(self) -> Server {
        self.try_start().unwrap_or_else(|log| panic!("the server did not start:\n{log}"))
    }

    /// The log of a server that must not start.
    #[track_caller]
    pub fn refusal(self) -> String {
        self.try_start().err().expect("the server started")
    }

    fn try_start(self) -> Result<Server, String> {
        let mut lines = vec!["bind 127.0.0.1".to_owned()];
        if !self.is_sentinel {
            let for_tests = "save ''\nenable-debug-command yes\nenable-module-command yes";
            lines.extend([for_tests.into(), "repl-diskless-sync-delay 0".into()]);
        }
        let module = || match self.may_panic {
            true => module_beside_tests().display().to_string(),
            false => module_path(),
        };
        let load = |arguments| format!("loadmodule '{}' {arguments}", module());
        lines.extend(self.load_arguments.iter().map(load));
        lines.extend(self.lines.iter().cloned());
        lines.push(format!("port {}\nunixsocket socket\nlogfile log\n", self.port));
        let setup = self.file("redis.conf", lines.join("\n"));
        let (process, client) = setup.launch()?;
        Ok(Server { process, client, setup })
    }

    /// Over the socket in the folder, so that no other server can be the one that answers.
    fn connect(&self, query: &str) -> redis::RedisResult<Client> {
        Client::open(&format!("unix://{}{query}", self.folder.path().join("socket").display()))
    }

    fn launch(&self) -> Result<(Process, Client), String> {
        let errors = fs::File::create(self.folder.path().join("errors")).unwrap();
        let spawned = Command::new(binary())
            .arg("redis.conf")
            .args(self.is_sentinel.then_some("--sentinel"))
            .envs(self.environment.clone())
            .current_dir(self.folder.path())
            .stdout(Stdio::null())
            .stderr(errors)
            .spawn();
        let mut process = Process(spawned.expect("redis-server, or JWT_TEST_SERVER, is installed"));
        let mut client = None;
        eventually("the server answers or exits", || {
            client = self.connect("").ok().filter(|client| {
                let pong = client.try_call(&["PING"]);
                pong.is_ok_and(|reply| !crate::shown(&reply).starts_with("LOADING"))
            });
            client.is_some() || process.0.try_wait().unwrap().is_some()
        });
        client.map(|client| (process, client)).ok_or_else(|| self.log())
    }

    fn log(&self) -> String {
        let read = |name| fs::read(self.folder.path().join(name)).unwrap_or_default();
        String::from_utf8_lossy(&[read("log"), read("errors")].concat()).into()
    }
}

pub(crate) struct Process(pub Child);

impl Process {
    fn kill(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct Server {
    process: Process,
    client: Client,
    setup: Setup,
}

impl Server {
    pub fn connect(&self) -> Client {
        self.setup.connect("").unwrap()
    }

    pub fn connect_resp3(&self) -> Client {
        self.setup.connect("?protocol=resp3").unwrap()
    }

    pub fn subscribe(&self) -> Client {
        let subscriber = self.connect();
        assert_eq!(subscriber.ask("SUBSCRIBE jwt-events"), "subscribe jwt-events 1");
        subscriber
    }

    pub fn port(&self) -> u16 {
        self.setup.port
    }

    /// Over TCP if it listens there.
    pub fn url(&self) -> String {
        match self.port() {
            0 => format!("unix://{}", self.folder().join("socket").display()),
            port => format!("redis://127.0.0.1:{port}"),
        }
    }

    pub fn pid(&self) -> u32 {
        self.process.0.id()
    }

    pub fn folder(&self) -> &Path {
        self.setup.folder.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.folder().join(name), contents).unwrap();
    }

    pub fn log(&self) -> String {
        self.setup.log()
    }

    #[track_caller]
    pub fn await_log(&self, part: &str) {
        eventually(&format!("the log says {part:?}"), || self.log().contains(part));
    }

    /// As an operator should, so that nobody reads half of it.
    pub fn replace(&self, name: &str, contents: impl AsRef<[u8]>) {
        self.write("draft", contents);
        fs::rename(self.folder().join("draft"), self.folder().join(name)).unwrap();
    }

    /// False on Valkey, which gives a fixed `redis_version`.
    pub fn is_redis_before(&self, major: u32, minor: u32) -> bool {
        let version = self.info("redis_version");
        let parts = version.split('.').map(|part| part.parse::<u32>().unwrap());
        self.info("valkey_version").is_empty() && parts.lt([major, minor])
    }

    /// False on Valkey 9.0 and 9.1, where the module blocks no client that writes.
    pub fn waits_for_replicas(&self) -> bool {
        !["9.0.", "9.1."].iter().any(|line| self.info("valkey_version").starts_with(line))
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// A clean shutdown, which writes a snapshot if the server takes any.
    pub fn stop(&mut self) {
        crate::signal(self.pid(), "TERM");
        eventually("the server exits", || self.process.0.try_wait().unwrap().is_some());
    }

    /// Adds a line to redis.conf, for the next start.
    pub fn configure(&self, line: &str) {
        let lines = fs::read_to_string(self.folder().join("redis.conf")).unwrap();
        self.write("redis.conf", format!("{lines}\n{line}\n"));
    }

    /// For when the server has closed its connections, as Sentinel makes it do.
    pub fn reconnect(&mut self) {
        self.client = self.connect();
    }

    /// `kill -9` if it still runs, and a new start in the same folder.
    pub fn restart(&mut self) {
        self.kill();
        (self.process, self.client) = self.setup.launch().unwrap_or_else(|log| panic!("{log}"));
    }
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// Whatever a test is about, the module must not have panicked or crashed during it.
impl Drop for Server {
    fn drop(&mut self) {
        let log = self.log();
        if std::thread::panicking() {
            // Of a crash report, the start tells the most.
            let lines = log.lines().take_while(|line| !line.contains("INFO OUTPUT"));
            let lines: Vec<_> = lines.collect();
            eprintln!("{}", lines[lines.len().saturating_sub(150)..].join("\n"));
        } else {
            assert!(self.setup.may_panic || !log.contains("internal error"), "{log}");
            assert!(!log.contains("BUG REPORT"), "{log}");
        }
    }
}
