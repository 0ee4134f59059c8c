//! What people bring from Hookdeck and Svix gives the results that it gave there, in the real engines.

#![allow(clippy::unwrap_used, reason = "helpers fail a test by panicking")]

mod hookdeck_filters;
mod hookdeck_transforms;
mod support;
mod svix;
