//! What the store's tests share.

use rusqlite::Connection;

use super::batch::{Batch, Provenance};
use super::ids::{LogId, ThreadId};
use super::requests::{Requests, StoredRequest, Threads};
use crate::agents::{Position, Request, RequestId, Thread, Tokens};
use crate::ids::AgentId;
use crate::store::Sql;
use crate::units::Time;

pub const AGENT: AgentId = AgentId("test");

/// A store that knows the logs 1 to 3, which were made in that order.
pub fn store() -> Connection {
    let db = crate::store::empty_machine_store();
    for id in 1..=3 {
        let sql = "INSERT INTO log (id, agent, version, born) VALUES (?1, 'test', 1, ?1)";
        db.run(sql, [id]).unwrap();
    }
    db
}

/// A finished request with a prompt of 100 tokens.
pub fn request(name: &str, at: i64, output: u64) -> Request {
    let tokens = Tokens {
        input: 100,
        output,
        ..Tokens::default()
    };
    Request {
        id: RequestId::of(&[name]),
        spare_id: None,
        at: Time(at),
        position: Position::at(Time(at)),
        model: "model".into(),
        reading: tokens.into(),
    }
}

/// Stores the requests, as found in one of the logs for the thread with that name.
pub fn add(db: &Connection, log: i64, thread: &str, requests: impl Into<Vec<Request>>) {
    let found = Thread {
        id: thread.into(),
        requests: requests.into(),
        ..Thread::default()
    };
    let from = Provenance::Lines(LogId(log));
    Batch::write(db, |batch| batch.add_thread(AGENT, found, from)).unwrap();
}

/// Every request in the store, with the name of its thread, oldest first.
pub fn contents(db: &Connection) -> Vec<(String, StoredRequest)> {
    let sql = "SELECT id, substr(key, instr(key, ':') + 1) FROM thread";
    let threads: Vec<(ThreadId, String)> = db.rows(sql, [], |row| row.try_into()).unwrap();
    let mut contents = Vec::new();
    for (id, name) in threads {
        let keep = |stored| {
            contents.push((name.clone(), stored));
            Ok(())
        };
        let requests = Requests::of(db);
        requests.scan(Threads::One(id), Time::MIN, keep).unwrap();
    }
    contents.sort_by_key(|(_, stored)| stored.request.at);
    contents
}

/// The same as text: `thread:output` for each.
pub fn outputs(db: &Connection) -> String {
    let describe = |(thread, stored): (String, StoredRequest)| {
        format!("{thread}:{}", stored.request.reading.tokens.output)
    };
    let described: Vec<_> = contents(db).into_iter().map(describe).collect();
    described.join(" ")
}
