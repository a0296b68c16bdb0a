//! The HTTP server for the inbox's web page. It listens only on loopback.

mod access_control;
mod api;
mod card;
mod graph;
mod panes;
mod server;
mod state;

pub use server::InboxWebServer;
