//! `Requests` against a plain map as its model, and against damage.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::agents::{Request, Terms, Tokens};
use crate::meter::store::fixtures::{add, contents, outputs, request, store};
use crate::meter::store::ids::Revision;

const THREADS: i64 = 3;
const MINUTE: i64 = 60_000;

/// What the store should hold.
type Model = BTreeMap<RequestId, StoredRequest>;

#[derive(Clone, Debug)]
enum Step {
    /// Stores requests, in place of any that have their ids.
    Put(Vec<StoredRequest>),
    /// Stores every request of a thread again as it is.
    ReadAgain(ThreadId),
    Drop(Vec<RequestId>),
    /// Moves back what a log has placed in the twenty minutes from this time on.
    Correct(ThreadId, LogId, Time),
    MarkOutdated(LogId),
    Rebuild,
}

/// Few enough that they recur, and in threes that share a prefix in the index.
fn nth_id(number: i64) -> RequestId {
    let hash = RequestId(0).and((number / 3).to_le_bytes());
    RequestId(hash.0 ^ (number % 3))
}

fn any_thread() -> impl Strategy<Value = ThreadId> {
    (1..=THREADS).prop_map(ThreadId)
}

fn any_log() -> impl Strategy<Value = LogId> {
    (1..=2i64).prop_map(LogId)
}

prop_compose! {
    fn any_request()(
        number in 0..1500i64,
        at in 0..60 * MINUTE,
        lead in -5..MINUTE,
        input in 0..300_000u64,
        output in 1..5000u64,
        is_other_model in prop::bool::weighted(0.01),
        has_details in prop::bool::weighted(0.02),
    ) -> Request {
        let mut request = request("", at, output);
        request.id = nth_id(number);
        request.position = Position::at(Time((at + lead).max(0)));
        request.reading.tokens.input = input;
        if is_other_model {
            request.model = "other".into();
        }
        if has_details {
            request.reading.is_partial = true;
            request.reading.billing.terms = Terms::FLEX;
            request.reading.billing.web_searches = 2;
        }
        request
    }
}

prop_compose! {
    /// As often one request as more than a bundle holds.
    fn any_run()(
        thread in any_thread(),
        log in any_log(),
        revision in 1..1000i64,
        requests in prop_oneof![vec(any_request(), 1..3), vec(any_request(), 100..300)],
    ) -> Vec<StoredRequest> {
        let stored = |request| StoredRequest {
            thread,
            log: Some(log),
            revision: Revision(revision),
            is_outdated: false,
            request,
        };
        requests.into_iter().map(stored).collect()
    }
}

fn any_step() -> impl Strategy<Value = Step> {
    let correct = |(thread, log, from)| Step::Correct(thread, log, Time(from));
    prop_oneof![
        8 => any_run().prop_map(Step::Put),
        2 => any_thread().prop_map(Step::ReadAgain),
        2 => vec((0..1500i64).prop_map(nth_id), 0..400).prop_map(Step::Drop),
        2 => (any_thread(), any_log(), MINUTE..60 * MINUTE).prop_map(correct),
        1 => any_log().prop_map(Step::MarkOutdated),
        1 => Just(Step::Rebuild),
    ]
}

fn put(requests: Requests, model: &mut Model, run: Vec<StoredRequest>) -> Result<()> {
    let by_id = |stored: StoredRequest| (stored.request.id, stored);
    let new: Model = run.into_iter().map(by_id).collect();
    let loaded = requests.load_by_id(new.keys().copied())?;
    let added: Vec<_> = new.values().cloned().collect();
    requests.replace(loaded, |old| new.contains_key(&old.request.id), &added)?;
    model.extend(new);
    Ok(())
}

/// Does the same to the store and to the model.
fn take_step(requests: Requests, model: &mut Model, step: Step) -> Result<()> {
    match step {
        Step::Put(run) => put(requests, model, run),
        Step::ReadAgain(thread) => {
            let run = model.values().filter(|stored| stored.thread == thread);
            let run = run.cloned().collect();
            put(requests, model, run)
        }
        Step::Drop(mut ids) => {
            ids.sort();
            model.retain(|id, _| ids.binary_search(id).is_err());
            let loaded = requests.load_by_id(ids.iter().copied())?;
            requests.remove(loaded, |old| ids.binary_search(&old.request.id).is_ok())
        }
        Step::Correct(thread, log, from) => {
            let correction = Correction {
                positions: Position::at(from)..=Position::at(Time(from.0 + 20 * MINUTE)),
                earliest: Position::at(Time(1)),
                latest: Position::at(Time(from.0 - 1)),
            };
            for stored in model.values_mut() {
                if stored.thread == thread && stored.log == Some(log) {
                    stored.request.position = correction.apply(stored.request.position);
                }
            }
            requests.correct_positions(thread, Some(log), &correction)
        }
        Step::MarkOutdated(log) => {
            for stored in model.values_mut() {
                stored.is_outdated |= stored.log == Some(log);
            }
            requests.mark_outdated(&[log])
        }
        Step::Rebuild => requests.rebuild(),
    }
}

/// A scan from any moment finds just the model's requests from then on.
fn assert_same_requests(requests: Requests, model: &Model, from: Time) -> Result<()> {
    let is_wanted = |stored: &StoredRequest| {
        stored.request.at >= from || stored.request.position >= Position::at(from)
    };
    let mut found = Vec::new();
    for thread in (1..=THREADS).map(ThreadId) {
        requests.scan(Threads::One(thread), from, |stored| {
            found.push(stored);
            Ok(())
        })?;
    }
    found.retain(is_wanted);
    found.sort_by_key(|stored| stored.request.id);
    let expected = model.values().filter(|stored| is_wanted(stored));
    assert_eq!(found, expected.cloned().collect::<Vec<_>>());
    Ok(())
}

fn assert_same_sums(requests: Requests, model: &Model) -> Result<()> {
    let mut expected = BTreeMap::<_, (u64, Tokens)>::new();
    for stored in model.values() {
        let request = &stored.request;
        let quarter = Time(request.at.0 / (15 * MINUTE) * (15 * MINUTE));
        let key = (quarter, stored.thread, request.model.to_string());
        let (count, tokens) = expected.entry(key).or_default();
        *count += 1;
        *tokens = tokens.plus(request.reading.tokens);
    }
    let mut found = BTreeMap::<_, (u64, Tokens)>::new();
    requests.scan_sums(SumsOf::Period(Time::MIN..Time::MAX), |sum| {
        let key = (sum.at, sum.thread, sum.model.to_owned());
        let (count, tokens) = found.entry(key).or_default();
        *count += sum.requests;
        *tokens = tokens.plus(sum.tokens);
        Ok(())
    })?;
    assert_eq!(found, expected);
    Ok(())
}

fn assert_found_by_id(requests: Requests, model: &Model) -> Result<()> {
    const SAMPLE: usize = 10;
    for (id, expected) in model.iter().step_by(model.len() / SAMPLE + 1) {
        let loaded = requests.load_by_id([*id].into_iter())?;
        let found = loaded.iter().find(|stored| stored.request.id == *id);
        assert_eq!(found, Some(expected));
    }
    Ok(())
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn the_store_agrees_with_a_plain_map(steps in vec(any_step(), 1..30), from in 0..60 * MINUTE) {
        let db = store();
        let requests = Requests::of(&db);
        let mut model = Model::new();
        for step in steps {
            db.write(|| take_step(requests, &mut model, step)).unwrap();
            assert_same_requests(requests, &model, Time::MIN).unwrap();
            assert_same_requests(requests, &model, Time(from)).unwrap();
            assert_same_sums(requests, &model).unwrap();
            assert_found_by_id(requests, &model).unwrap();
            assert_eq!(requests.check().unwrap(), []);
        }
    }
}

/// The bytes that a store has beyond those of an empty one.
fn growth(db: &Connection) -> i64 {
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let size = |db: &Connection| db.value::<i64>(sql, []).unwrap().unwrap();
    size(db) - size(&store())
}

#[test]
fn a_history_built_live_is_at_most_half_as_large_again_as_one_read_cold() {
    let sessions = [(1, "a"), (2, "b"), (3, "c")];
    let nth = |session: &str, number: i64| {
        let at = 1_800_000_000_000 + number * 10_000;
        request(&format!("{session}{number}"), at, 500)
    };
    let cold = store();
    for (log, session) in sessions {
        let all: Vec<_> = (0..1000).map(|number| nth(session, number)).collect();
        add(&cold, log, session, all);
    }
    // The sessions take turns, and each reply is seen once before it has ended.
    let live = store();
    for number in 0..1000 {
        for (log, session) in sessions {
            let mut begun = nth(session, number);
            begun.reading.is_partial = true;
            add(&live, log, session, [begun]);
            add(&live, log, session, [nth(session, number)]);
        }
    }
    assert_eq!(outputs(&live), outputs(&cold));
    let sizes = format!("{} bytes live, {} cold", growth(&live), growth(&cold));
    println!("{sizes}");
    assert!(growth(&live) * 2 <= growth(&cold) * 3, "{sizes}");
}

#[test]
fn a_request_keeps_its_revision_when_others_join_its_bundle() {
    let db = store();
    add(&db, 1, "a", [request("r", 10, 1)]);
    add(&db, 1, "a", [request("s", 20, 1)]);
    let revisions = contents(&db).into_iter().map(|(_, stored)| stored.revision);
    assert_eq!(revisions.collect::<Vec<_>>(), [Revision(1), Revision(2)]);
    assert_eq!(
        db.value("SELECT count(*) FROM bundle", []).unwrap(),
        Some(1)
    );
}

#[test]
fn damage_to_what_is_derived_is_found_and_mended() {
    for (damage, expected) in [
        ("DELETE FROM directory", Mismatch::Index),
        ("UPDATE directory SET entries = x'00'", Mismatch::Index),
        ("UPDATE directory SET last = -1 << 40", Mismatch::Index),
        ("DELETE FROM rollup", Mismatch::Rollup),
        ("UPDATE rollup SET output = output + 1", Mismatch::Rollup),
        ("UPDATE rollup SET output = -1", Mismatch::Rollup),
        ("UPDATE rollup SET thread = 9", Mismatch::Rollup),
        ("UPDATE bundle SET first = 0", Mismatch::Bounds),
        ("UPDATE bundle SET last = 0", Mismatch::Bounds),
    ] {
        let db = store();
        add(&db, 1, "a", [request("r", 10, 1), request("s", 20, 2)]);
        db.execute_batch(damage).unwrap();
        let requests = Requests::of(&db);
        assert_eq!(requests.check().unwrap(), [expected], "{damage}");
        requests.rebuild().unwrap();
        assert_eq!(requests.check().unwrap(), [], "{damage}");
        assert_eq!(outputs(&db), "a:1 a:2", "{damage}");
    }
}

#[test]
fn a_rebuild_drops_what_a_damaged_index_let_in_twice() {
    let db = store();
    add(&db, 1, "a", [request("r", 10, 1)]);
    db.execute_batch("DELETE FROM directory").unwrap();
    add(&db, 1, "a", [request("r", 10, 5)]);
    let requests = Requests::of(&db);
    assert!(requests.check().unwrap().contains(&Mismatch::Duplicates));
    requests.rebuild().unwrap();
    assert_eq!(outputs(&db), "a:5");
    assert_eq!(requests.check().unwrap(), []);
}

#[test]
fn a_rebuild_leaves_the_sums_alone_if_a_bundle_cannot_be_read() {
    let db = store();
    add(&db, 1, "a", [request("r", 10, 7)]);
    db.execute_batch("UPDATE bundle SET requests = x'ff'")
        .unwrap();
    add(&db, 1, "a", [request("s", 20, 1)]);
    assert!(Requests::of(&db).rebuild().is_err());
    assert_eq!(db.value("SELECT output FROM rollup", []).unwrap(), Some(8));
}
