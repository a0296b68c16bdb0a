//! Every test that goes through the real binary. They link into one executable, which keeps builds short.

mod support;

mod agents;
mod continuity;
mod decision;
mod faults;
mod gate;
mod inbox;
mod layers;
mod leak;
mod scan;
mod serve;
mod setup;
mod shell;
