//! A server on loopback that tests put in AWS's place.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use aws_config::{Region, SdkConfig};
use aws_types::sdk_config::SharedHttpClient;

use crate::{TimeoutProfile, function_config};

type Answer = dyn FnMut(&str) -> (u16, &'static str) + Send;

struct State {
    answer: Box<Answer>,
    /// The number of each request's connection, its head and its body.
    requests: Vec<(usize, String, Vec<u8>)>,
    open: usize,
    most_open: usize,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    /// `answer` takes a request's head and gives the status and the body. A status of 0 hangs up.
    pub fn answering(answer: impl FnMut(&str) -> (u16, &'static str) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = State { answer: Box::new(answer), requests: Vec::new(), open: 0, most_open: 0 };
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::new(state.into()) };
        let state = server.state.clone();
        std::thread::spawn(move || {
            for (number, stream) in listener.incoming().enumerate() {
                let state = state.clone();
                std::thread::spawn(move || {
                    state.lock().unwrap().open += 1;
                    serve(number, &stream.unwrap(), &state);
                    state.lock().unwrap().open -= 1;
                });
            }
        });
        server
    }

    pub async fn sdk(&self, http: SharedHttpClient) -> SdkConfig {
        let sdk = function_config(http, TimeoutProfile::Worker, Some(self.url.clone())).await;
        sdk.into_builder().region(Region::new("test")).build()
    }

    pub fn connections(&self) -> Vec<usize> {
        self.state.lock().unwrap().requests.iter().map(|(number, ..)| *number).collect()
    }

    pub fn heads(&self) -> Vec<String> {
        self.state.lock().unwrap().requests.iter().map(|(_, head, _)| head.clone()).collect()
    }

    pub fn bodies(&self) -> Vec<Vec<u8>> {
        self.state.lock().unwrap().requests.iter().map(|(.., body)| body.clone()).collect()
    }

    pub fn most_open(&self) -> usize {
        self.state.lock().unwrap().most_open
    }
}

fn serve(number: usize, mut stream: &TcpStream, state: &Mutex<State>) {
    let mut reader = BufReader::new(stream);
    loop {
        let lines: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = lines.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut input = vec![0; length.unwrap_or(0)];
        if lines.is_empty() || reader.read_exact(&mut input).is_err() {
            return;
        }
        let (head, mut state) = (lines.join("\n"), state.lock().unwrap());
        let (status, body) = (state.answer)(&head);
        state.requests.push((number, head, input));
        state.most_open = state.most_open.max(state.open);
        if status == 0 {
            return;
        }
        _ = stream.write_all(format!("HTTP/1.1 {status} -\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }
}
