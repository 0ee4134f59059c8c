//! Each call, against what Dynoxide does when the client makes it.

use std::sync::Arc;

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue::{self, B, Bool, Bs, L, M, N, Ns, Null, S, Ss};
use fastrand::Rng;
use landfall_gateway::store::{DirectTable, IndexQuery};
use tempfile::TempDir;
use tokio::task::JoinSet;

use super::Direct;
use super::rows::Item;
use crate::{TABLE_NAME, Table, client};

const INDEXES: [&str; 3] = ["due", "open", "received"];
const KEYS: u8 = 30;

fn open() -> (TempDir, Client, Arc<Direct>) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("table.sqlite");
    (folder, client(Arc::new(Table::open(&path).unwrap())), Direct::new(path).unwrap().into())
}

/// It is in any of the indexes, and has a value of each type, as a later release's item might.
fn item(key: u8, revision: &str, rng: &mut Rng) -> Item {
    let (text, bytes) = ("\"zoë\"\n".to_owned(), Blob::new([0, 255, rng.u8(..)]));
    let rest =
        [B(bytes.clone()), Bool(true), Null(true), Ss(vec![text.clone()]), Ns(vec!["1.5".into()]), Bs(vec![bytes])];
    let mut item = Item::from([
        ("pk".into(), S(format!("event#{key}"))),
        ("sk".into(), S("-".into())),
        ("rev".into(), S(revision.into())),
        ("shard".into(), N((key % 2).to_string())),
        ("rest".into(), M([(text, L(rest.into()))].into())),
    ]);
    item.extend(rng.bool().then(|| ("type".into(), S(rng.u8(..2).to_string()))));
    for name in INDEXES {
        item.extend((rng.u8(..4) > 0).then(|| (name.into(), N(rng.choice([0, 9, 10, 11, 1000]).unwrap().to_string()))));
    }
    item
}

async fn put(client: &Client, item: Item) {
    client.put_item().table_name(TABLE_NAME).set_item(Some(item)).send().await.unwrap();
}

async fn entries(client: &Client, name: &str, shard: u8, [first, last]: [i64; 2], ascending: bool) -> Vec<Item> {
    let number = |value: i64| -> AttributeValue { N(value.to_string()) };
    let query = (client.query().table_name(TABLE_NAME).index_name(format!("by-{name}")).scan_index_forward(ascending))
        .key_condition_expression("#shard = :shard AND #time BETWEEN :first AND :last")
        .set_expression_attribute_names(Some([("#shard".into(), "shard".into()), ("#time".into(), name.into())].into()))
        .expression_attribute_values(":shard", number(shard.into()))
        .expression_attribute_values(":first", number(first))
        .expression_attribute_values(":last", number(last));
    query.send().await.unwrap().items.unwrap()
}

#[tokio::test]
async fn it_reads_what_the_client_reads() {
    let ((_folder, client, direct), rng) = (open(), &mut Rng::with_seed(1));
    for key in 0..KEYS {
        let item = item(key, "a", rng);
        put(&client, item.clone()).await;
        assert_eq!(direct.get_many(&[("absent", "-"), (&format!("event#{key}"), "-")]).unwrap(), [None, Some(item)]);
    }
    for (name, ascending, [first, last]) in
        INDEXES.into_iter().flat_map(|it| [(it, true, [0, 10]), (it, false, [9, 1000])])
    {
        let (index, mut found) = (&format!("by-{name}"), Vec::<Item>::new());
        loop {
            let after =
                found.last().map(|it| (it[name].as_n().unwrap().parse().unwrap(), it["pk"].as_s().unwrap().as_str()));
            let page =
                direct.query(&IndexQuery { index, shard: 1, range: first..=last, ascending, after, limit: 2 }).unwrap();
            if page.is_empty() {
                break;
            }
            found.extend(page);
        }
        assert!(found.len() > 2);
        assert_eq!(found, entries(&client, name, 1, [first, last], ascending).await);
    }
}

#[tokio::test]
async fn of_racing_replacements_one_wins_and_leaves_the_table_as_the_client_would() {
    let ((_folder, client, direct), (_other, model, _), rng) = (open(), open(), &mut Rng::with_seed(2));
    assert!(!direct.replace(item(0, "a", rng), "0").await.unwrap());
    for key in 0..KEYS {
        put(&client, item(key, "0", rng)).await;
    }
    for round in 0..4 {
        let mut racers = JoinSet::new();
        for key in (0..KEYS).chain(0..KEYS) {
            let (direct, item) = (direct.clone(), item(key, &(round + 1).to_string(), rng));
            racers
                .spawn(async move { direct.replace(item.clone(), &round.to_string()).await.unwrap().then_some(item) });
        }
        let winners: Vec<_> = racers.join_all().await.into_iter().flatten().collect();
        assert_eq!(winners.len(), usize::from(KEYS));
        for item in winners {
            put(&model, item).await;
        }
        let all = async |client: &Client| client.scan().table_name(TABLE_NAME).send().await.unwrap().items;
        assert_eq!(all(&client).await, all(&model).await);
        for (name, shard) in INDEXES.into_iter().flat_map(|name| [(name, 0), (name, 1)]) {
            let of = |client| entries(client, name, shard, [0, 1000], true);
            assert_eq!(of(&client).await, of(&model).await);
        }
    }
}
