//! Serves MCP over HTTP to remote callers. Access grants no authority to decide: the tools receive only an
//! [`DecisionObserver`].

mod auth;
mod rate_limiter;
mod server;
mod tools;

pub use auth::BearerKey;
pub use server::WorkerServer;
