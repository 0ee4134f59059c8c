//! What an owner does to many events, and what they can then find in the table and the bucket.

use anyhow::Result;
use aws_sdk_dynamodb::types::AttributeValue;
use bytes::Bytes;
use landfall_core::lookup::Field;
use landfall_core::record::Body;
use landfall_gateway::jobs::{Job, Request, Taken, Task};
use landfall_gateway::ops::{Direction, Filter};

use crate::process::Process;
use crate::services::spilled_bodies;
use crate::world::World;

impl Process {
    /// The filter for a value of the key `customer`.
    pub async fn of_customer(&self, customer: &str) -> Filter {
        self.having(Field::Key("customer".into()), customer).await
    }

    pub async fn having(&self, field: Field, value: &str) -> Filter {
        let (lookup, _) = self.ops.lookup(field, value, &Vec::from_iter(self.config.sources.values())).await;
        Filter { lookups: vec![lookup], ..Filter::default() }
    }

    /// The ids of the events that match, oldest first.
    pub async fn ids(&self, filter: Filter) -> Result<Vec<String>> {
        self.listed(filter, Direction::OldestFirst).await
    }

    pub async fn listed(&self, filter: Filter, direction: Direction) -> Result<Vec<String>> {
        let (mut listing, mut ids) = (self.ops.list(filter, direction), Vec::new());
        while let Some(record) = listing.next().await? {
            ids.push(record.event.id);
        }
        Ok(ids)
    }

    /// Starts the job `id`, as a command does.
    pub async fn start_job(&self, id: &str, mut task: Task, filter: Filter) -> Result<Job> {
        if let Task::Replay(replay) = &mut task {
            replay.counted_at = Some(self.now());
        }
        let (filter, actor, about) = (filter.up_to(self.now()), String::new(), String::new());
        self.jobs.start(id.into(), Request { task, filter, most: None, total: None, actor, about }).await
    }

    /// The events that `job` says that it has taken.
    pub async fn taken_by(&self, job: &Job) -> Result<Vec<Taken>> {
        let mut taken = Vec::new();
        for page in 0..job.pages {
            taken.extend(self.jobs.page(&job.id, page).await?);
        }
        Ok(taken)
    }

    /// The keys of the items that have `text`, be it in a deflated body.
    pub async fn items_with(&self, text: &str) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for item in self.world.with_items(|all| Vec::from_iter(all.cloned())).await {
            let body = match item.get("body") {
                Some(AttributeValue::B(deflated)) => self.ops.body(&Body::Inline(deflated.as_ref().into())).await?,
                _ => Default::default(),
            };
            if item.values().filter_map(|it| it.as_s().ok()).any(|it| it.contains(text))
                || String::from_utf8_lossy(&body).contains(text)
            {
                found.push(format!("{:?} {:?}", item["pk"], item["sk"]));
            }
        }
        Ok(found)
    }
}

impl World {
    /// The keys of the objects that have `text`, be it in a spilled body.
    pub fn objects_with(&self, text: &str) -> Vec<String> {
        let has = |(key, object): &(&String, &Bytes)| {
            spilled_bodies(key, object)
                .into_iter()
                .chain([object.to_vec()])
                .any(|it| String::from_utf8_lossy(&it).contains(text))
        };
        self.state().objects.iter().filter(has).map(|(key, _)| key.clone()).collect()
    }
}
