//! The `mcp` and `worker` commands.

use std::env;
use std::net::SocketAddr;
use std::num::NonZeroU32;

use anyhow::Context;
use serde::Serialize;
use tokio::net::TcpListener;

use super::options::parse_address;
use crate::frontend::mcp;
use crate::frontend::result::Result;
use crate::frontend::terminal::output::{ReportPrinter, print_diagnostics};
use crate::frontend::terminal::text_buffer::{RenderText, TextBuffer};
use crate::frontend::worker::{BearerKey, WorkerServer};
use crate::git::Repo;
use crate::ops::decision::DecisionObserver;
use crate::policy::settings::EnvVariable;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Outcome, Report};

const UNENCRYPTED: DiagnosticCode = DiagnosticCode::new("unencrypted");
/// The stack size of runtime threads. It equals that of the main thread, which the nesting limits assume.
const THREAD_STACK_BYTES: usize = 8 << 20;

#[derive(clap::Subcommand)]
pub enum ServeCommand {
    /// Serve an agent's tools over MCP, on stdin and stdout
    #[command(after_help = "`agent install` registers it with Claude Code, Codex and Gemini CLI.\n\n\
                            Example:\n  git -C ~/project majordomus mcp")]
    Mcp,
    /// Let callers elsewhere notify and see the state of requests, over MCP on HTTP
    #[command(after_help = "Callers send the key in MAJORDOMUS_WORKER_KEY as a bearer token.\n\n\
                            Example:\n  export MAJORDOMUS_WORKER_KEY=$(openssl rand -hex 32)\n  \
                            git majordomus worker --listen 127.0.0.1:8787 --sync")]
    Worker(WorkerOptions),
}

#[derive(clap::Args)]
pub struct WorkerOptions {
    /// An address, or a port on loopback; port 0 selects a free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787", value_parser = parse_address)]
    listen: SocketAddr,
    /// Fetch from the remote before each query; it never pushes
    #[arg(long)]
    sync: bool,
    /// Accept at most this many HTTP requests per minute
    #[arg(long, value_name = "N", default_value = "120")]
    rate: NonZeroU32,
}

impl ServeCommand {
    pub fn run_command(self, output: ReportPrinter) -> Result<Outcome> {
        if matches!(self, Self::Mcp) {
            // SAFETY: only the arguments have been parsed so far, and the runtime below starts the first thread.
            #[expect(unsafe_code, reason = "the environment is modified before any thread starts")]
            unsafe {
                mcp::remove_empty_variables();
            }
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_stack_size(THREAD_STACK_BYTES)
            .build()
            .context("cannot start the async runtime")?;
        let serve_result = runtime.block_on(async {
            match self {
                Self::Mcp => {
                    let directory = env::current_dir().and_then(|directory| directory.canonicalize());
                    let directory = directory.context("cannot read the current directory")?;
                    mcp::serve_client(directory, rmcp::transport::io::stdio_pipes()).await
                }
                Self::Worker(options) => options.run_worker(output).await,
            }
        });
        // Do not block on running waits: no client remains to receive their results.
        runtime.shutdown_background();
        serve_result.map(|()| Outcome::Success)
    }
}

impl WorkerOptions {
    async fn run_worker(self, output: ReportPrinter) -> Result<()> {
        let Self { listen: listen_address, sync, rate: rate_limit } = self;
        let key = BearerKey::new(&EnvVariable::WorkerKey.get_text().unwrap_or_default())?;
        let observer = DecisionObserver::new(&Repo::discover_from_current_dir()?);
        let listener =
            TcpListener::bind(listen_address).await.with_context(|| format!("cannot listen on {listen_address}"))?;
        let address = listener.local_addr().context("cannot read the listener's address")?;
        let unencrypted_warning = (!address.ip().is_loopback()).then(|| {
            Diagnostic::warning(UNENCRYPTED, "this is plain HTTP, so whoever sees the traffic sees the key")
                .with_hint("put a proxy with TLS in front, or use a private network")
        });
        output.print_report(&Report::new(
            WorkerStartupReport { url: format!("http://{address}/mcp") },
            Vec::from_iter(unencrypted_warning),
        ))?;
        WorkerServer {
            observer,
            key,
            requests_per_minute: rate_limit,
            should_fetch: sync,
            log_diagnostics: print_diagnostics,
        }
        .serve_requests(listener)
        .await
    }
}

#[derive(Serialize)]
struct WorkerStartupReport {
    url: String,
}

impl RenderText for WorkerStartupReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        buffer.write_text(format_args!("Listening at {}", self.url)).end_line();
    }
}
