//! Every `majordomus.*` git config key and `MAJORDOMUS_*` environment variable that a user can set, with typed accessors.
//!
//! Lower layers take the values as parameters. An accessor reads the config snapshot or the environment, without I/O.

mod clock;
mod environment;
mod git_config;
mod names;

pub use clock::Clock;
pub use environment::*;
pub use git_config::*;
pub use names::{ConfigKey, EnvVariable};
