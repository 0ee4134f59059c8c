//! Data folders: who can read one, and which environment it belongs to.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::project::{Project, wait_for};
use crate::receiver::Receiver;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

/// `path` and all that is under it.
fn tree(path: &Path) -> Vec<PathBuf> {
    let below = fs::read_dir(path).into_iter().flatten().flat_map(|entry| tree(&entry.unwrap().path()));
    [path.into()].into_iter().chain(below).collect()
}

/// Has a table, a large body, secrets and an outbox written to the folder `data`.
fn fill(project: &Project, data: &str) {
    let queue = "https://sqs.us-east-1.amazonaws.com/123456789012/jobs";
    project.write(
        "landfall.toml",
        format!(
            "sources.properly.provider = 'properly'\ndestinations.jobs = {{ type = 'sqs', queue_url = '{queue}' }}"
        ),
    );
    let mut rng = fastrand::Rng::with_seed(1);
    project.write("body", (0..100_000).map(|_| rng.alphanumeric()).collect::<String>());
    let _dev = project.dev(&format!("--data {data}"));
    project.ok(&format!("send properly --body body --data {data}"));
    wait_for("the envelope", || project.path(data).join("outbox/jobs.jsonl").exists().then_some(()));
}

#[test]
fn a_folder_that_was_there_becomes_private_and_ignored_and_so_does_what_an_older_release_left() {
    let project = Project::empty();
    let data = project.path("volume");
    fs::create_dir(&data).unwrap();
    fill(&project, "volume");
    let open = || tree(&data).into_iter().filter(|path| mode(path) & 0o077 != 0).collect::<Vec<_>>();
    assert_eq!(open(), [data.join(".gitignore")]);
    assert!(project.read("volume/.gitignore").ends_with("\n*\n"));

    tree(&data).iter().for_each(|path| fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap());
    assert_eq!(project.json("events list --data volume").len(), 1);
    assert!(open().iter().all(|path| *path == data.join(".gitignore") || path.starts_with(data.join("bodies"))));
    assert_eq!(mode(&data.join("bodies")), 0o700);
}

#[test]
fn in_the_owners_own_folder_only_landfalls_files_are_touched() {
    let project = Project::empty();
    fs::create_dir(project.path("secrets")).unwrap();
    project.write("secrets/mine.pem", "");
    project.write(".gitignore", "/target");
    let theirs = ["", "secrets", "secrets/mine.pem", ".gitignore"].map(|name| project.path(name));
    theirs.iter().for_each(|path| fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap());
    fill(&project, ".");
    assert!(theirs.iter().all(|path| mode(path) == 0o755));

    let git =
        |words: &str| std::process::Command::new("git").args(words.split(' ')).current_dir(project.path("")).output();
    git("init").unwrap();
    let added = String::from_utf8(git("ls-files --others --exclude-standard").unwrap().stdout).unwrap();
    assert_eq!(added, ".gitignore\nbody\ndev.log\nlandfall.toml\nsecrets/mine.pem\n");
    assert!(project.read(".gitignore").starts_with("/target\n"));
    assert_eq!(project.read(".gitignore").matches("table.sqlite").count(), 1);
    let is_ours = |path: &PathBuf| {
        path.is_file() && !path.starts_with(project.path(".git")) && !added.lines().any(|name| path.ends_with(name))
    };
    assert!(tree(&project.path("")).into_iter().filter(is_ours).all(|path| mode(&path) == 0o600));
}

#[test]
fn a_saved_request_is_private_even_over_a_file_that_was_not() {
    let project = Project::empty();
    project.write("old.json", "x".repeat(100_000));
    fs::set_permissions(project.path("old.json"), Permissions::from_mode(0o644)).unwrap();
    for name in ["old.json", "new.json"] {
        project.ok(&format!("send cleff --save {name}"));
        project.ok(&format!("verify cleff {name}"));
        assert_eq!(mode(&project.path(name)), 0o600);
    }
}

fn with_staging(live: &Receiver, staging: &Receiver) -> Project {
    Project::delivering_to(&live.url, &format!("[env.staging.destinations.app]\nurl = '{}'", staging.url))
}

#[test]
fn an_environment_has_its_own_events_ids_and_secrets() {
    let (live, staging) = (Receiver::answering(None), Receiver::answering(Some(200)));
    let project = with_staging(&live, &staging);
    let dev = project.dev("");
    project.json("send cleff --id pending");
    assert!(project.error("send cleff --env staging").contains("landfall dev --env staging"));
    drop(dev);

    let _dev = project.dev("--env staging");
    assert!(project.read("dev.log").contains("as the environment staging"));
    assert!(project.json("events list --env staging").is_empty());
    assert!(project.ok("send cleff --id pending --env staging").starts_with("accepted"));
    assert_eq!(wait_for("the delivery", || Some(staging.bodies().len()).filter(|count| *count > 0)), 1);
    assert_eq!(project.json("events list")[0]["state"], "pending");
    assert_ne!(project.ok("destinations secret"), project.ok("destinations secret --env staging"));
    let said = String::from_utf8(project.run("destinations list --env staging", "").stderr).unwrap();
    assert!(said.contains("environment staging"), "{said}");

    assert!(project.error("replay --env staging --data .landfall").contains("of the environment default"));
    assert!(project.error("replay --data .landfall-staging").contains("--env staging"));
}

#[test]
fn a_folder_that_names_no_environment_is_that_of_the_one_that_last_ran_there() {
    let (live, staging) = (Receiver::answering(None), Receiver::answering(None));
    let project = with_staging(&live, &staging);
    let dev = project.dev("--env staging --data .landfall");
    project.json("send cleff --env staging --data .landfall");
    let has_heartbeat = || String::from_utf8(project.run("doctor --env staging --data .landfall", "").stdout).unwrap();
    wait_for("the sweeper", || has_heartbeat().contains("equals the local file").then_some(()));
    drop(dev);
    fs::remove_file(project.path(".landfall/landfall-environment")).unwrap();

    assert!(project.error("dev --listen 127.0.0.1:0").contains("Move it to .landfall-staging"));
    fs::rename(project.path(".landfall"), project.path(".landfall-staging")).unwrap();
    assert_eq!(project.json("events list --env staging").len(), 1);
    assert!(live.bodies().is_empty());
}

#[test]
fn looking_in_a_stray_folder_says_so_and_leaves_nothing_there() {
    let project = Project::empty();
    for command in ["events list", "events export", "destinations list", "payouts", "doctor", "replay --dry-run"] {
        let output = project.run(&format!("{command} --json"), "");
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(said.matches("demo configuration").count(), 1, "{said}");
        assert!(String::from_utf8(output.stdout).unwrap().lines().all(|line| line.starts_with('{')));
    }
    assert_eq!(tree(&project.path("")).len(), 1);
}
