//! The owner's service.

use std::sync::{Arc, Mutex};

use axum::Router;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use tokio::runtime::Runtime;

#[derive(Default)]
struct State {
    /// None never answers.
    status: Option<u16>,
    answer: String,
    requests: Vec<(HeaderMap, Bytes)>,
}

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

impl Receiver {
    pub fn answering(status: Option<u16>) -> Self {
        Self::at("127.0.0.1:0", status)
    }

    pub fn at(address: &str, status: Option<u16>) -> Self {
        let (runtime, state) = (Runtime::new().unwrap(), Arc::new(Mutex::new(State { status, ..State::default() })));
        let listener = runtime.block_on(tokio::net::TcpListener::bind(address)).unwrap();
        let (url, shared) = (format!("http://{}/hooks", listener.local_addr().unwrap()), state.clone());
        let receive = move |headers, body| async move {
            let status = shared.lock().unwrap().status;
            shared.lock().unwrap().requests.push((headers, body));
            match status {
                Some(status) => (StatusCode::from_u16(status).unwrap(), shared.lock().unwrap().answer.clone()),
                None => std::future::pending().await,
            }
        };
        runtime.spawn(axum::serve(listener, Router::new().fallback(receive)).into_future());
        Self { url, state, _runtime: runtime }
    }

    pub fn answer(&self, status: u16) {
        self.state.lock().unwrap().status = Some(status);
    }

    pub fn answer_with(&self, body: String) {
        self.state.lock().unwrap().answer = body;
    }

    pub fn bodies(&self) -> Vec<Bytes> {
        self.state.lock().unwrap().requests.iter().map(|(_, body)| body.clone()).collect()
    }

    /// The header called `name` of each request.
    pub fn headers(&self, name: &str) -> Vec<String> {
        self.state.lock().unwrap().requests.iter().map(|(headers, _)| headers[name].to_str().unwrap().into()).collect()
    }
}
