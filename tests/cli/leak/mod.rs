//! Tests the leak check through the CLI and the public API.

mod corpus;
mod forms;
mod publish;
