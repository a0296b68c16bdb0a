//! Property tests that compare the store with a naive model, on random record graphs.

mod fixture;
mod model;
mod properties;
