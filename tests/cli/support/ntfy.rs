//! A real ntfy server on loopback, and plain HTTP calls.

use std::net::TcpStream;
use std::process::Stdio;
use std::time::Duration;

use ureq::http::{Request, Response};

use super::{Daemon, Machine, TestEnvironment, find_free_port, get_external_tool_path, wait_until};

pub struct NtfyTestServer {
    machine: Machine,
    address: String,
    process: Option<Daemon>,
    start_count: usize,
}

impl NtfyTestServer {
    /// Allocates a port without starting the server.
    pub fn new(test_env: &TestEnvironment) -> Self {
        Self {
            machine: test_env.create_machine("ntfy"),
            address: format!("127.0.0.1:{}", find_free_port()),
            process: None,
            start_count: 0,
        }
    }

    pub fn start_new(test_env: &TestEnvironment) -> Self {
        let mut ntfy = Self::new(test_env);
        ntfy.start_server(&[]);
        ntfy
    }

    /// Starts the server with no messages. Tests poll, so there is no rate limit unless `options` set one. The cache is
    /// a file, because the in-memory cache fails on a concurrent read and write.
    pub fn start_server(&mut self, options: &[&str]) {
        self.start_count += 1;
        let mut command = self.machine.build_command(get_external_tool_path("conda/bin/ntfy").to_str().unwrap());
        command.args(["serve", "--listen-http", &self.address, "--visitor-request-limit-burst", "1000000"]);
        command.arg(format!("--cache-file=cache-{}.db", self.start_count));
        command.arg("--cache-startup-queries=pragma journal_mode = WAL; pragma synchronous = off;");
        self.process = Some(Daemon::spawn_command(command.args(options).stdout(Stdio::null()).stderr(Stdio::null())));
        wait_until("ntfy", || TcpStream::connect(&self.address).ok());
    }

    pub fn kill_server(&mut self) {
        self.process = None;
    }

    pub fn get_url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Returns the cached messages of `topic`, oldest first.
    pub fn fetch_messages(&self, topic: &str) -> Vec<serde_json::Value> {
        let response_body =
            send_http_request(&format!("{}/{topic}/json?poll=1", self.get_url()), &[], None).into_body();
        response_body.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Sends a POST request if `body` is given, and otherwise a GET request.
pub fn send_http_request(url: &str, headers: &[(&str, &str)], body: Option<&str>) -> Response<String> {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
    let agent = config.timeout_global(Some(Duration::from_secs(90))).build().new_agent();
    let request =
        headers.iter().fold(Request::builder().uri(url), |request, &(name, value)| request.header(name, value));
    let response = match body {
        Some(body) => agent.run(request.method("POST").header("Content-Type", "application/json").body(body).unwrap()),
        None => agent.run(request.body(()).unwrap()),
    };
    response.unwrap().map(|mut body| body.read_to_string().unwrap())
}
