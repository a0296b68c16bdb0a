//! Tests crashes, races and system failures: no acknowledged record is lost, and the next command succeeds.
#![cfg(unix)]

mod compatibility;
mod concurrency;
mod crashes;
mod locks;
mod system_failures;
mod transaction_kill;
