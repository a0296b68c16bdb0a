//! Benchmarks a running inbox with the HTTP requests that its web page sends.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::command::TimingSample;
use crate::fixture::BenchFixture;
use crate::generators::RequestStoreSpec;
use crate::measure::{BenchRunner, Benchmark, PerformanceTarget, measure_wall_time};

const PAGE_ASSET_PATHS: [&str; 4] = ["/", "/inbox.css", "/inbox.js", "/icon.svg"];
const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(30);
/// The delay in which the inbox finishes processing the previous sample.
const SAMPLE_COOLDOWN: Duration = Duration::from_millis(200);

pub fn run_benchmarks(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) {
    let store = RequestStoreSpec { total_count: fixture.scale_count(10_000), pending_count: 20 };
    bench.run_benchmark(&format!("`inbox`, until it serves, {store}"), || {
        let clone = store.create_store(fixture)?.join("clone");
        Ok(Benchmark::new(move || measure_wall_time(|| BenchInbox::start_server(fixture, &clone)?.fetch_state(None))))
    });
    bench.run_benchmark(&format!("`inbox`, loading the page, {store}"), || {
        let inbox = start_inbox(fixture, store)?;
        Ok(Benchmark::new(move || measure_wall_time(|| inbox.load_page())))
    });
    bench.run_benchmark(&format!("`inbox`, a stored request reaching the page, {store}"), || {
        let inbox = start_inbox(fixture, store)?;
        Ok(Benchmark::new(move || inbox.measure_arrival())
            .with_target(PerformanceTarget::Duration(Duration::from_millis(100))))
    });
    bench.run_benchmark(&format!("`inbox`, signing an answer, {store}"), || {
        let inbox = start_inbox(fixture, store)?;
        Ok(Benchmark::new(move || inbox.measure_answer()))
    });
    if cfg!(target_os = "linux") {
        bench.run_benchmark(&format!("`inbox`, idle with the page open, {store}"), || {
            let inbox = start_inbox(fixture, store)?;
            Ok(Benchmark::new(move || inbox.measure_idle()))
        });
    }
}

fn start_inbox(fixture: &BenchFixture, store: RequestStoreSpec) -> Result<BenchInbox<'_>> {
    BenchInbox::start_server(fixture, &fixture.copy_directory(&store.create_store(fixture)?)?.join("clone"))
}

struct BenchInbox<'s> {
    fixture: &'s BenchFixture,
    clone: PathBuf,
    process: Child,
    url: String,
    client: ureq::Agent,
}

impl<'s> BenchInbox<'s> {
    fn start_server(fixture: &'s BenchFixture, clone: &Path) -> Result<Self> {
        let mut command = fixture
            .build_tool_command(clone, "inbox --reveal --format json --key")
            .with_arguments([&fixture.approver_key.path])
            .to_command();
        let process = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let client = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let mut inbox = Self { fixture, clone: clone.to_owned(), process, url: String::new(), client };
        let stdout = BufReader::new(inbox.process.stdout.take().context("no stdout")?);
        let report: Value = serde_json::Deserializer::from_reader(stdout)
            .into_iter()
            .next()
            .context("the inbox printed no report")??;
        inbox.url = report["url"].as_str().with_context(|| format!("no `url` in report {report}"))?.to_owned();
        Ok(inbox)
    }

    fn send_request(&self, path: &str, body: Option<Value>) -> Result<String> {
        let (origin, token) = self.url.split_once("/#").context("the inbox URL has no token")?;
        let url = format!("{origin}{path}");
        let bearer = format!("Bearer {token}");
        let mut response = match body {
            Some(body) => {
                let request = self.client.post(url).content_type("application/json");
                request.header("Authorization", bearer).send(body.to_string())?
            }
            None => self.client.get(url).header("Authorization", bearer).call()?,
        };
        Ok(response.body_mut().read_to_string()?)
    }

    /// Fetches the inbox state. With `previous_state`, waits until a newer version exists.
    fn fetch_state(&self, previous_state: Option<&Value>) -> Result<Value> {
        let query =
            previous_state.map(|previous_state| format!("?after={}", previous_state["version"])).unwrap_or_default();
        let state: Value = serde_json::from_str(&self.send_request(&format!("/api/state{query}"), None)?)?;
        ensure!(state["waiting"][0].is_object(), "the inbox shows no request");
        Ok(state)
    }

    fn load_page(&self) -> Result<Value> {
        PAGE_ASSET_PATHS.iter().try_for_each(|path| self.send_request(path, None).map(drop))?;
        self.fetch_state(None)
    }

    /// Creates a request. Returns the time from the exit of `decision ask` until the state contains the request, and
    /// the request's key.
    fn create_request(&self) -> Result<(TimingSample, Value)> {
        let mut state = self.fetch_state(None)?;
        let ask_output = self
            .fixture
            .build_tool_command(&self.clone, "decision ask Deploy? --wait 0 --format json")
            .with_expected_exit_codes(&[11])
            .run_checked()?;
        let ask_output: Value = serde_json::from_str(&ask_output)?;
        let key = json!(format!("0-{}", ask_output["request"]["id"].as_str().context("the report has no request id")?));
        let deadline = Instant::now() + ARRIVAL_TIMEOUT;
        let sample = measure_wall_time(|| {
            while !state["waiting"].as_array().into_iter().flatten().any(|card| card["key"] == key) {
                ensure!(Instant::now() < deadline, "timed out after {ARRIVAL_TIMEOUT:?} waiting for request {key}");
                state = self.fetch_state(Some(&state))?;
            }
            Ok(())
        })?;
        Ok((sample, key))
    }

    fn allow_request(&self, key: Value) -> Result<TimingSample> {
        let body = json!({"key": key, "answer": {"value": "allow"}});
        measure_wall_time(|| {
            ensure!(self.send_request("/api/answer", Some(body))? == "allowed", "the request was not allowed");
            Ok(())
        })
    }

    /// Measures the arrival latency of a request, then answers it so that the pending count is the same in every
    /// sample.
    fn measure_arrival(&self) -> Result<TimingSample> {
        let (sample, key) = self.create_request()?;
        self.allow_request(key)?;
        thread::sleep(SAMPLE_COOLDOWN);
        Ok(sample)
    }

    fn measure_answer(&self) -> Result<TimingSample> {
        self.allow_request(self.create_request()?.1)
    }

    /// Measures idle CPU time until the next reload of the store, which happens every ten seconds.
    fn measure_idle(&self) -> Result<TimingSample> {
        let state = self.fetch_state(None)?;
        let initial_cpu_time = self.read_cpu_time()?;
        let sample = measure_wall_time(|| self.fetch_state(Some(&state)))?;
        Ok(TimingSample { cpu_time: Some(self.read_cpu_time()? - initial_cpu_time), ..sample })
    }

    fn read_cpu_time(&self) -> Result<Duration> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.process.id()))?;
        threads.map(|thread| read_thread_cpu_time(thread?)).sum()
    }
}

fn read_thread_cpu_time(thread: fs::DirEntry) -> Result<Duration> {
    let statistics = fs::read_to_string(thread.path().join("schedstat"))?;
    Ok(Duration::from_nanos(statistics.split(' ').next().unwrap_or_default().parse()?))
}

impl Drop for BenchInbox<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
