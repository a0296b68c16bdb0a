//! The hooks of coding agents: each reads one event from stdin, and responds in the agent's protocol.

mod event;
mod fail_closed;
mod handlers;
mod permission;
mod reply;

pub use handlers::run_hook;
