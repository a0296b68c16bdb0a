//! Tests of `inbox`: the web page over HTTP and in a browser, and phone answers through ntfy.

mod access_control;
mod browser;
mod fake_phone;
mod fixture;
mod interaction;
mod outages;
mod phone;
mod remote_sync;
mod reporting;
mod startup;
mod web_api;
