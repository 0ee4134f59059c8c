//! As much HTTP/1.1 as these programs speak to each other: every body has a length.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, ensure};

/// A request or a response.
pub struct Message {
    /// The request line or the status line.
    pub start: String,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Message {
    pub fn new(start: &str, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Self {
        let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Self { start: start.into(), headers, body: body.into() }
    }

    pub fn response(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::new(&format!("HTTP/1.1 {status} -"), &[], body)
    }

    /// A request's path and query, or a response's status.
    pub fn subject(&self) -> &str {
        self.start.split(' ').nth(1).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        [format!("{}\r\n{headers}content-length: {}\r\n\r\n", self.start, self.body.len()).as_bytes(), &self.body]
            .concat()
    }
}

pub struct Connection<S>(BufReader<S>);

impl<S: Read + Write> Connection<S> {
    pub fn new(stream: S) -> Self {
        Self(BufReader::new(stream))
    }

    pub fn read(&mut self) -> Result<Message> {
        let mut lines = (&mut self.0).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let start = lines.next().context("the connection closed")?;
        let field = |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()));
        let mut headers: BTreeMap<String, String> = lines.filter_map(field).collect();
        ensure!(!headers.contains_key("transfer-encoding"), "{start} has a chunked body");
        let mut body = vec![0; headers.remove("content-length").map_or(Ok(0), |length| length.parse())?];
        self.0.read_exact(&mut body)?;
        Ok(Message { start, headers, body })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.get_mut().write_all(bytes)?;
        Ok(self.0.get_mut().flush()?)
    }

    pub fn exchange(&mut self, request: &[u8]) -> Result<Message> {
        self.write(request)?;
        self.read()
    }
}

pub fn connect(address: SocketAddr) -> Result<TcpStream> {
    let stream = TcpStream::connect(address)?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Listens on a free loopback port, and gives each connection a thread until `talk` fails.
pub fn serve(talk: impl Fn(TcpStream) -> Result<()> + Send + Sync + 'static) -> Result<SocketAddr> {
    let (listener, talk) = (TcpListener::bind("127.0.0.1:0")?, Arc::new(talk));
    let address = listener.local_addr()?;
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let talk = talk.clone();
            thread::spawn(move || stream.set_nodelay(true).map_err(Into::into).and_then(|()| talk(stream)));
        }
    });
    Ok(address)
}
