//! The worker's three tools, and the redaction of their diagnostics.

use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::rate_limiter::RateLimiter;
use crate::frontend::mcp::ToolAccess::{Local, Network};
use crate::frontend::mcp::ToolEffect::{Additive, ReadOnly};
use crate::frontend::mcp::{
    GetToolArguments, ListToolArguments, McpTool, NotifyToolArguments, ToolCall, ToolHost, ToolResponse, ToolServer,
};
use crate::frontend::result::Result;
use crate::ops::decision::{DecisionObserver, NotifyReport};
use crate::store::RECORD_NOT_FOUND;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Failure, Report};

const RATE_LIMITED: DiagnosticCode = DiagnosticCode::new("rate_limited");
const POSSIBLY_STALE: DiagnosticCode = DiagnosticCode::new("possibly_stale");

/// The notification limit. It is below the refill rate of ntfy's quota, which the agent's own notifications share.
const MAX_NOTIFICATIONS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(10).unwrap();
const FETCH_TIMEOUT: Duration = Duration::from_secs(15);
/// The upper bound on `limit`, since listing a request verifies its signatures.
const MAX_LISTED_REQUEST_COUNT: usize = 1000;

const INSTRUCTIONS: &str = "Notify a person, and see which decisions are waiting for them. Nothing here can ask, \
                            answer or wait, or show what was asked. Pending is not approval.";

pub struct WorkerToolContext {
    observer: DecisionObserver,
    notification_limiter: RateLimiter,
    /// `None` without `--sync`.
    last_fetch: Option<Mutex<CompletedFetch>>,
    log_diagnostics: fn(&[Diagnostic]),
}

struct CompletedFetch {
    started_at: Instant,
    diagnostics: Vec<Diagnostic>,
}

pub fn build_tool_server(
    observer: DecisionObserver,
    should_fetch: bool,
    log_diagnostics: fn(&[Diagnostic]),
) -> ToolServer<WorkerToolContext> {
    let read_annotations = (ReadOnly, if should_fetch { Network } else { Local });
    let tools = vec![
        McpTool::new(
            "notify",
            (Additive, Network),
            "Send a person a one-way notification, marked as remote.",
            WorkerToolContext::send_notification,
        ),
        McpTool::new(
            "decision_get",
            read_annotations,
            "The id, type, state and times of one request; never its text.",
            |context: &WorkerToolContext, GetToolArguments { id }| {
                context.fetch_and_query(|observer| Ok(observer.get_request(&id)?))
            },
        ),
        McpTool::new(
            "decision_list",
            read_annotations,
            "The id, type, state and times of the pending requests, newest first; never their text.",
            |context: &WorkerToolContext, ListToolArguments { all, limit }| {
                context
                    .fetch_and_query(|observer| Ok(observer.list_requests(all, limit.min(MAX_LISTED_REQUEST_COUNT))?))
            },
        ),
    ];
    let last_fetch =
        should_fetch.then(|| Mutex::new(CompletedFetch { started_at: Instant::now(), diagnostics: Vec::new() }));
    let context = WorkerToolContext {
        observer,
        notification_limiter: RateLimiter::per_minute(MAX_NOTIFICATIONS_PER_MINUTE),
        last_fetch,
        log_diagnostics,
    };
    ToolServer::new("majordomus-worker", INSTRUCTIONS, context, tools)
}

impl WorkerToolContext {
    fn send_notification(&self, arguments: NotifyToolArguments) -> Result<Report<NotifyReport>> {
        self.notification_limiter.try_acquire(Instant::now()).map_err(|retry_after_seconds| {
            let message = format!("too many notifications; try again in {retry_after_seconds} s");
            Failure::new_refusal(vec![Diagnostic::error(RATE_LIMITED, message)])
        })?;
        Ok(self.observer.send_notification(&arguments.into())?)
    }

    fn fetch_and_query<T>(&self, query: impl FnOnce(&DecisionObserver) -> Result<Report<T>>) -> Result<Report<T>> {
        let stale_warning = self.fetch_requests();
        let mut report = query(&self.observer).map_err(|mut failure| {
            failure.diagnostics.extend(stale_warning.clone());
            failure
        })?;
        report.diagnostics.extend(stale_warning);
        Ok(report)
    }

    /// Fetches from the remote if `--sync` is set, and returns a warning if that fails. Calls that wait for one fetch
    /// share the next fetch.
    fn fetch_requests(&self) -> Option<Diagnostic> {
        let requested_at = Instant::now();
        let mut last_fetch = self.last_fetch.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        if last_fetch.started_at <= requested_at {
            let started_at = Instant::now();
            let diagnostics =
                self.observer.fetch_decisions(FETCH_TIMEOUT).unwrap_or_else(|error| Failure::from(error).diagnostics);
            *last_fetch = CompletedFetch { started_at, diagnostics };
            (self.log_diagnostics)(&last_fetch.diagnostics);
        }
        let message = "the remote could not be fetched, so this may be out of date";
        last_fetch.diagnostics.iter().any(Diagnostic::is_error).then(|| Diagnostic::warning(POSSIBLY_STALE, message))
    }
}

impl ToolHost for WorkerToolContext {
    type Context = Self;

    /// Runs `tool` and reduces most diagnostics to their code, since a message can contain record text, a signer name,
    /// a host or a path.
    fn call_tool(&self, tool: &McpTool<Self>, call: ToolCall) -> ToolResponse {
        let mut response = tool.run_handler(self, call.arguments);
        for diagnostic in &mut response.diagnostics {
            if ![DiagnosticCode::USAGE, RECORD_NOT_FOUND, RATE_LIMITED, POSSIBLY_STALE].contains(&diagnostic.code) {
                (self.log_diagnostics)(std::slice::from_ref(diagnostic));
                let message = format!("{}; the worker's log says more", diagnostic.code.as_str().replace('_', " "));
                diagnostic.message = message;
                (diagnostic.field, diagnostic.record) = (None, None);
            }
            diagnostic.hint = None;
        }
        response
    }
}
