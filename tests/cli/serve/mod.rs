//! Tests of `mcp` and `worker`, through raw JSON-RPC and through the official client SDK.

mod carried;
mod client;
mod protocol;
mod tools;
mod waits;
mod worker;
mod worktrees;
