//! DynamoDB, SQS, S3 and Secrets Manager over TLS. Each answers 5 ms after it has the whole request.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use landfall_local::Table;
use rustls::{ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::capacity::{self, Tally};
use super::events::SECRET;
use super::http::{Connection, Message, serve};
use super::tls::Tls;

const DELAY: Duration = Duration::from_millis(5);
/// The table of the peers and of the bare call, whose key is `id`.
pub const PEER_TABLE: &str = "peer";
/// Each has its own port, as each has its own host. S3 takes the default.
const ENDPOINT_VARIABLES: [&str; 4] =
    ["AWS_ENDPOINT_URL_DYNAMODB", "AWS_ENDPOINT_URL_SQS", "AWS_ENDPOINT_URL_SECRETS_MANAGER", "AWS_ENDPOINT_URL"];

pub struct Aws {
    tls: Tls,
    endpoints: Vec<SocketAddr>,
    state: Arc<Mutex<State>>,
}

pub struct State {
    pub table: Table,
    objects: BTreeMap<String, Vec<u8>>,
    /// The messages that were sent.
    pub queue: Vec<Queued>,
    /// Calls and capacity are counted while this is set. That takes time, so the billed durations err high.
    pub tally: Option<Tally>,
}

pub struct Queued {
    pub body: String,
    /// When its delay ends.
    pub due: Instant,
}

impl Aws {
    pub fn start(folder: &Path) -> Result<Self> {
        let (tls, table) = (Tls::new(folder)?, Table::in_memory()?);
        let peer = json!({
            "TableName": PEER_TABLE,
            "BillingMode": "PAY_PER_REQUEST",
            "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
            "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
        });
        table.answer("CreateTable", peer.to_string().as_bytes());
        let state = Arc::new(Mutex::new(State { table, objects: BTreeMap::new(), queue: Vec::new(), tally: None }));
        let listen = |_| {
            let (config, state) = (tls.server.clone(), state.clone());
            serve(move |stream| {
                let mut connection = Connection::new(StreamOwned::new(ServerConnection::new(config.clone())?, stream));
                loop {
                    let request = connection.read()?;
                    let due = Instant::now() + DELAY;
                    let answer = state.lock().unwrap_or_else(PoisonError::into_inner).answer(request);
                    let answer = answer.inspect_err(|error| eprintln!("the stand-in: {error:#}"))?.to_bytes();
                    thread::sleep(due.saturating_duration_since(Instant::now()));
                    connection.write(&answer)?;
                }
            })
        };
        let endpoints = ENDPOINT_VARIABLES.into_iter().map(listen).collect::<Result<_>>()?;
        Ok(Self { tls, endpoints, state })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What leads an SDK here, and nowhere else.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let endpoints = ENDPOINT_VARIABLES.into_iter().zip(self.endpoints.iter().map(|at| format!("https://{at}")));
        let roots = ["SSL_CERT_FILE", "AWS_CA_BUNDLE"].map(|name| (name, self.tls.roots.display().to_string()));
        let fixed = [
            ("AWS_ACCESS_KEY_ID", "test".into()),
            ("AWS_SECRET_ACCESS_KEY", "test".into()),
            // About as long as a role's.
            ("AWS_SESSION_TOKEN", "test".repeat(250)),
            ("AWS_REGION", "us-east-1".into()),
            ("AWS_DEFAULT_REGION", "us-east-1".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ];
        endpoints.chain(roots).chain(fixed).collect()
    }

    /// A connection to DynamoDB with no SDK.
    pub fn connect(&self) -> Result<Connection<impl Read + Write + use<>>> {
        Ok(Connection::new(self.tls.connect(self.endpoints[0])?))
    }
}

impl State {
    fn answer(&mut self, request: Message) -> Result<Message> {
        let Some((service, operation)) = request.header("x-amz-target").split_once('.') else {
            return self.answer_by_path(request);
        };
        self.count(operation, 1.0);
        if service.starts_with("DynamoDB") {
            let reply = match &mut self.tally {
                Some(tally) => capacity::answer_and_count(&self.table, operation, &request.body, tally)?,
                None => self.table.answer(operation, &request.body),
            };
            return Ok(Message::response(reply.status, reply.body));
        }
        let input: Value = serde_json::from_slice(&request.body)?;
        let output = match operation {
            "GetSecretValue" => json!({"SecretString": SECRET}),
            "SendMessage" => {
                let body = input["MessageBody"].as_str().context("a message has no body")?.into();
                let delay = Duration::from_secs(input["DelaySeconds"].as_u64().unwrap_or_default());
                self.queue.push(Queued { body, due: Instant::now() + delay });
                json!({"MessageId": self.queue.len().to_string()})
            }
            _ => bail!("there is no {operation} here"),
        };
        Ok(Message::response(200, output.to_string()))
    }

    fn answer_by_path(&mut self, request: Message) -> Result<Message> {
        let (path, query) = request.subject().split_once('?').unwrap_or((request.subject(), ""));
        let (operation, body) = match request.start.split(' ').next() {
            Some("PUT") => {
                self.count(capacity::OBJECT_BYTES, request.body.len() as f64);
                self.objects.insert(path.into(), request.body);
                ("PutObject", Vec::new())
            }
            Some("GET") if query.contains("list-type") => ("ListObjects", b"<ListBucketResult/>".into()),
            _ => ("GetObject", self.objects.get(path).with_context(|| format!("there is no {path}"))?.clone()),
        };
        self.count(operation, 1.0);
        Ok(Message::response(200, body))
    }

    fn count(&mut self, what: &str, amount: f64) {
        if let Some(tally) = &mut self.tally {
            tally.add(what, amount);
        }
    }
}
