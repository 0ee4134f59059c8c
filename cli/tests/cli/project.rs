//! A user's folder, and the commands that run in it.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Far more than anything takes, and less than a lease.
const TIME_LIMIT: Duration = Duration::from_secs(25);

pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < TIME_LIMIT, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub struct Project(TempDir);

/// A running command. Dropping it kills it.
pub struct Running(Child);

/// A running `landfall dev`.
pub struct Dev {
    _process: Running,
    pub address: String,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

impl Project {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// One Cleff source, and an HTTP destination `app` with further `settings`.
    pub fn delivering_to(url: &str, settings: &str) -> Self {
        let (project, source) = (Self::empty(), "[sources.cleff]\nprovider = 'cleff'");
        let app = format!("[destinations.app]\ntype = 'http'\nurl = '{url}'\nallow_private = true");
        project.write("landfall.toml", format!("{source}\n{app}\n{settings}"));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_landfall"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("LANDFALL_")) {
            command.env_remove(name);
        }
        command
    }

    pub fn run(&self, arguments: &str, input: &str) -> Output {
        let mut command = self.command(arguments);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        process.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        process.wait_with_output().unwrap()
    }

    /// What a command that must succeed prints.
    pub fn ok(&self, arguments: &str) -> String {
        let output = self.run(arguments, "");
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// What a command that must succeed says on standard error.
    pub fn notes(&self, arguments: &str) -> String {
        let output = self.run(arguments, "");
        assert!(output.status.success(), "{arguments}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// The message of a command that must fail.
    pub fn error(&self, arguments: &str) -> String {
        let output = self.run(arguments, "");
        assert_eq!(output.status.code(), Some(1), "{arguments}");
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn json(&self, arguments: &str) -> Vec<Value> {
        self.ok(&format!("{arguments} --json")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The `id` of each row that a command prints, in the order of the alphabet.
    pub fn ids(&self, arguments: &str) -> Vec<String> {
        let mut ids: Vec<_> = self.json(arguments).iter().map(|row| row["id"].as_str().unwrap().to_owned()).collect();
        ids.sort();
        ids
    }

    /// Has `dev` receive `body` from the source `cleff`, and gives the answer's status.
    pub fn receive(&self, body: &Value) -> String {
        self.write("body", body.to_string());
        let status = self.json("send cleff --body body")[0]["status"].as_str().unwrap().to_owned();
        fs::remove_file(self.path("body")).unwrap();
        status
    }

    /// Gives the source `cleff` further `settings`.
    pub fn set_for_source(&self, settings: &str) {
        let line = "provider = 'cleff'";
        self.write("landfall.toml", self.read("landfall.toml").replace(line, &format!("{line}\n{settings}")));
    }

    pub fn wait_for_events(&self, count: usize, state: &str) {
        wait_for(state, || (self.json(&format!("events list --state {state}")).len() == count).then_some(()));
    }

    /// Starts a command, with its output in the file `log`.
    pub fn start(&self, arguments: &str, log: &str) -> Running {
        self.spawn(self.command(arguments), log)
    }

    fn spawn(&self, mut command: Command, log: &str) -> Running {
        let log = File::create(self.path(log)).unwrap();
        Running(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    /// Starts `dev` on a free port, with its output in `dev.log`.
    pub fn dev(&self, arguments: &str) -> Dev {
        self.listening(self.start(&format!("dev --listen 127.0.0.1:0 {arguments}"), "dev.log"))
    }

    /// The same, with the `ulimit` option `limit`, soft and hard.
    pub fn dev_under(&self, limit: &str) -> Dev {
        let (mut shell, script) =
            (Command::new("/bin/sh"), format!(r#"ulimit {limit} && exec "$0" dev --listen 127.0.0.1:0"#));
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_landfall")]).current_dir(&self.0).env_clear();
        self.listening(self.spawn(shell, "dev.log"))
    }

    fn listening(&self, process: Running) -> Dev {
        let address = || Some(self.read("dev.log").split_once("http://")?.1.split_once([',', '/', '"'])?.0.to_owned());
        Dev { address: wait_for("dev to listen", address), _process: process }
    }
}
