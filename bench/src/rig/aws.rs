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
const HANG: Duration = Duration::from_secs(20);
const LONG_POLL: Duration = Duration::from_secs(1);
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
    /// What is wrong with the table, if anything.
    pub outage: Option<Outage>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outage {
    Refusing,
    Throttling,
    /// Each call takes effect only after [`HANG`], when its caller has long given up.
    Hanging,
}

pub struct Queued {
    pub body: String,
    pub is_fast: bool,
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
        let state = Arc::new(Mutex::new(State {
            table,
            objects: BTreeMap::new(),
            queue: Vec::new(),
            tally: None,
            outage: None,
        }));
        let listen = |_| {
            let (config, state) = (tls.server.clone(), state.clone());
            serve(move |stream| {
                let mut connection = Connection::new(StreamOwned::new(ServerConnection::new(config.clone())?, stream));
                loop {
                    let request = connection.read()?;
                    hold(&state, &request);
                    let due = Instant::now() + DELAY;
                    let answer = lock(&state).answer(request);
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
        lock(&self.state)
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

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a call waiting while the table hangs, or while a long poll finds nothing.
fn hold(state: &Mutex<State>, request: &Message) {
    let (target, start) = (request.header("x-amz-target"), Instant::now());
    if target.starts_with("DynamoDB") && lock(state).outage == Some(Outage::Hanging) {
        thread::sleep(HANG);
    }
    while target.ends_with("ReceiveMessage")
        && start.elapsed() < LONG_POLL
        && !lock(state).queue.iter().any(|it| it.is_fast)
    {
        thread::sleep(DELAY);
    }
}

impl State {
    /// Takes a batch of the messages that are due, from the fast lane alone or from both.
    pub fn receive(&mut self, only_fast: bool) -> Vec<Queued> {
        let now = Instant::now();
        self.queue.extract_if(.., |it| it.due <= now && (it.is_fast || !only_fast)).take(10).collect()
    }

    /// How many objects have keys that start with `prefix`.
    pub fn count_objects(&self, prefix: &str) -> usize {
        self.objects.keys().filter(|key| key.starts_with(prefix)).count()
    }

    fn enqueue(&mut self, entry: &Value) -> Result<()> {
        let body: String = entry["MessageBody"].as_str().context("a message has no body")?.into();
        let delay = Duration::from_secs(entry["DelaySeconds"].as_u64().unwrap_or_default());
        self.queue.push(Queued { is_fast: !body.contains(r#""lane":"slow""#), body, due: Instant::now() + delay });
        Ok(())
    }

    fn answer(&mut self, request: Message) -> Result<Message> {
        let Some((service, operation)) = request.header("x-amz-target").split_once('.') else {
            return self.answer_by_path(request);
        };
        self.count(operation, 1.0);
        if service.starts_with("DynamoDB") {
            match self.outage {
                Some(Outage::Refusing) => return Ok(Message::response(500, r#"{"__type":"InternalServerError"}"#)),
                Some(Outage::Throttling) => return Ok(Message::response(400, r#"{"__type":"ThrottlingException"}"#)),
                Some(Outage::Hanging) | None => {}
            }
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
                self.enqueue(&input)?;
                json!({"MessageId": self.queue.len().to_string()})
            }
            "SendMessageBatch" => {
                input["Entries"].as_array().into_iter().flatten().try_for_each(|entry| self.enqueue(entry))?;
                json!({"Successful": [], "Failed": []})
            }
            // A message that is taken does not come back.
            "ReceiveMessage" => {
                let message = |it: Queued| json!({"Body": it.body, "ReceiptHandle": "taken"});
                json!({"Messages": self.receive(true).into_iter().map(message).collect::<Value>()})
            }
            "DeleteMessageBatch" => json!({"Successful": [], "Failed": []}),
            _ => bail!("there is no {operation} here"),
        };
        Ok(Message::response(200, output.to_string()))
    }

    fn answer_by_path(&mut self, request: Message) -> Result<Message> {
        let (path, query) = request.subject().split_once('?').unwrap_or((request.subject(), ""));
        // The bucket's name comes first.
        let key = path.splitn(3, '/').nth(2).unwrap_or_default().to_owned();
        let (operation, body) = match request.start.split(' ').next() {
            Some("PUT") => {
                self.count(capacity::OBJECT_BYTES, request.body.len() as f64);
                self.objects.insert(key, request.body);
                ("PutObject", Vec::new())
            }
            Some("DELETE") => ("DeleteObject", self.objects.remove(&key).map(|_| Vec::new()).unwrap_or_default()),
            Some("GET") if query.contains("list-type") => ("ListObjects", self.list(query).into()),
            _ => ("GetObject", self.objects.get(&key).with_context(|| format!("there is no {key}"))?.clone()),
        };
        self.count(operation, 1.0);
        Ok(Message::response(200, body))
    }

    fn list(&self, query: &str) -> String {
        let query: BTreeMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).collect();
        let [prefix, after] = ["prefix", "start-after"].map(|name| query.get(name).map_or("", |value| value));
        let keys = self.objects.keys().filter(|key| key.starts_with(prefix) && key.as_str() > after).take(1000);
        format!(
            "<ListBucketResult>{}</ListBucketResult>",
            String::from_iter(keys.map(|key| format!("<Contents><Key>{key}</Key></Contents>")))
        )
    }

    fn count(&mut self, what: &str, amount: f64) {
        if let Some(tally) = &mut self.tally {
            tally.add(what, amount);
        }
    }
}
