//! The local table and the simulation's answer each call as DynamoDB's client does, with Dynoxide behind it.

use std::sync::Arc;

use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue::{B, Bool, Bs, L, M, N, Ns, Null, S, Ss};
use fastrand::Rng;
use landfall_config::Project;
use landfall_gateway::store::DynamoDb;
use landfall_gateway::store::port::{AnyOf, Item, ItemWrite, Key, Query, Range, Reservation, Table, Test, Written};
use landfall_local::{Folder, TABLE_NAME, client};
use landfall_tests::world::{Backend, World};
use tempfile::TempDir;
use tokio::task::JoinSet;

const INDEXES: [&str; 3] = ["due", "open", "received"];
const VALUES: [i64; 5] = [0, 9, 10, 11, 1000];
const SORT_KEYS: [&str; 5] = ["-", "a#", "a#é", "b", "b~"];

fn open(path: &TempDir) -> Folder {
    Folder::open(path.path(), &Project::parse("").unwrap().environment(None).unwrap()).unwrap()
}

/// Only an item that is alone in its partition is in an index.
fn key(rng: &mut Rng) -> Key {
    match rng.bool() {
        true => Key { pk: format!("event#{}", rng.u8(..12)), sk: "-".into() },
        false => Key { pk: format!("order#{}", rng.u8(..2)), sk: rng.choice(SORT_KEYS).unwrap().into() },
    }
}

/// It has a value of each type, as a later release's item might.
fn item(key: Key, rng: &mut Rng) -> Item {
    let (text, bytes) = ("\"zoë\"\n".to_owned(), Blob::new([0, 255, rng.u8(..)]));
    let rest =
        [B(bytes.clone()), Bool(true), Null(true), Ss(vec![text.clone()]), Ns(vec!["1.5".into()]), Bs(vec![bytes])];
    let (is_indexed, mut item) = (key.pk.starts_with("event#"), key.into_item());
    item.extend([("rev".into(), S(rng.u8(..3).to_string())), ("rest".into(), M([(text, L(rest.into()))].into()))]);
    item.extend(is_indexed.then(|| ("shard".into(), N(rng.u8(..2).to_string()))));
    item.extend(rng.bool().then(|| ("type".into(), S(rng.u8(..2).to_string()))));
    for name in INDEXES {
        item.extend((rng.u8(..4) > 0).then(|| (name.into(), N(rng.choice(VALUES).unwrap().to_string()))));
    }
    item
}

fn condition(rng: &mut Rng, least: usize) -> AnyOf {
    let (revision, number) = (S(rng.u8(..3).to_string()), N(rng.choice(VALUES).unwrap().to_string()));
    let tests = [
        Test::Lacks("pk"),
        Test::Has("due"),
        Test::Is("rev", revision.clone()),
        Test::AtMost("rev", revision),
        Test::AtMost("due", number.clone()),
        Test::Above("received", number),
    ];
    let count = rng.usize(least..3);
    AnyOf(rng.choose_multiple(tests, count))
}

fn writes(rng: &mut Rng) -> Vec<ItemWrite> {
    let mut keys = Vec::from_iter((0..rng.usize(1..4)).map(|_| key(rng)));
    keys.sort();
    keys.dedup();
    let write = |key| match rng.u8(..5) {
        0 => ItemWrite::Delete(key, condition(rng, 0)),
        1 => ItemWrite::Check(key, condition(rng, 1)),
        _ => ItemWrite::Put(item(key, rng), condition(rng, 0)),
    };
    keys.into_iter().map(write).collect()
}

async fn all_pages(table: &dyn Table, range: &Range<'_>, ascending: bool) -> Vec<Item> {
    let (mut items, mut after) = (Vec::new(), None);
    loop {
        let page =
            table.query(Query { range: range.clone(), ascending, after: after.as_ref(), limit: 2 }).await.unwrap();
        items.extend(page.items);
        after = page.after;
        if after.is_none() {
            return items;
        }
    }
}

#[tokio::test]
async fn each_call_gives_what_the_client_gives() {
    let (path, rng, mut counts) = (TempDir::new().unwrap(), &mut Rng::with_seed(1), [0; 3]);
    let (folder, model) = (open(&path), World::new(0).table(true));
    let others = [folder.direct_table().unwrap(), World::on(Backend::Memory, 0).table(true)];
    // What the local table writes must be what Dynoxide reads.
    let through_dynoxide: Arc<dyn Table> =
        Arc::new(DynamoDb { client: client(Arc::new(folder.table)), name: TABLE_NAME.into() });
    for round in 0..300 {
        let writes = writes(rng);
        let reservation = Reservation { now: round * 10, step: rng.i64(1..3), span: rng.i64(1..30) };
        let schedule = || Key { pk: "pace#app".into(), sk: "-".into() };
        let expected =
            (model.write(writes.clone()).await.unwrap(), model.reserve(schedule(), reservation).await.unwrap());
        for table in &others {
            let found =
                (table.write(writes.clone()).await.unwrap(), table.reserve(schedule(), reservation).await.unwrap());
            assert_eq!(found, expected, "{writes:?}");
        }
        counts[usize::from(expected.0 == Written::Done)] += 1;

        let (keys, ascending) = (vec![key(rng), schedule()], rng.bool());
        let (first, sort_key) = (rng.usize(..SORT_KEYS.len()), rng.choice(INDEXES).unwrap());
        let range = match rng.u8(..3) {
            0 => Range::After("order#0", SORT_KEYS[first]),
            1 => Range::Between("order#1", SORT_KEYS[first / 2].into()..=SORT_KEYS[first].into()),
            _ => Range::Index { sort_key, shard: 1, values: VALUES[first / 2]..=VALUES[first] },
        };
        let read = async |table: &dyn Table| {
            let (one, many) = (table.get(keys[0].clone()).await.unwrap(), table.get_many(keys.clone()).await.unwrap());
            (one, many, all_pages(table, &range, ascending).await)
        };
        let expected = read(&*model).await;
        counts[2] += usize::from(expected.2.len() > 2);
        for table in others.iter().chain([&through_dynoxide]) {
            assert_eq!(read(&**table).await, expected, "{range:?}");
        }
    }
    assert!(counts.iter().all(|count| *count > 20), "failed, done and paged: {counts:?}");
}

#[tokio::test]
async fn of_local_writes_that_race_and_share_a_commit_one_wins() {
    let path = TempDir::new().unwrap();
    let (table, rng, mut racers) = (open(&path).direct_table().unwrap(), &mut Rng::with_seed(2), JoinSet::new());
    for number in (0..30).chain(0..30) {
        let (table, item) = (table.clone(), item(Key { pk: format!("event#{number}"), sk: "-".into() }, rng));
        let put = ItemWrite::Put(item.clone(), AnyOf(vec![Test::Lacks("pk")]));
        racers.spawn(async move { (table.write(vec![put]).await.unwrap() == Written::Done).then_some(item) });
    }
    let winners: Vec<_> = racers.join_all().await.into_iter().flatten().collect();
    assert_eq!(winners.len(), 30);
    for item in winners {
        assert_eq!(table.get(Key::of(&item)).await.unwrap(), Some(item));
    }
}
