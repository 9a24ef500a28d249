//! Counting each request once, however often and in whatever order the logs repeat it.
//!
//! Logs repeat themselves. A reply is logged again as it streams, a fork copies its parent's
//! history, a file is moved or compressed, and a database's recent rows are read twice. So a reader
//! gives every copy of a request the same `RequestId`, and the store holds one request for an id.
//! When a second copy arrives, [`merge`] takes the *counts* from whichever is further along, and
//! the *thread* from whichever is in the older file, since that session paid. Neither choice
//! depends on which copy came first, so neither does the result.
//!
//! There are two exceptions. A gateway can give different requests the same id. If a copy cannot
//! be one ([`under_spare_id`]), it is counted apart, under a second id that its reader supplies.
//! And what an earlier version of a reader stored gives way to what the present one finds, even if
//! that is less ([`corrects`]).

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rusqlite::Connection;

use super::requests::{Requests, StoredRequest};
use super::{logs, threads};
use crate::agents::RequestId;

/// Adds the requests that are new, and corrects those that are known.
pub fn add(db: &Connection, arrivals: Vec<StoredRequest>) -> Result<()> {
    let displaced = add_by_id(db, arrivals)?;
    // These have no spare id left, so none is displaced again.
    add_by_id(db, displaced)?;
    Ok(())
}

/// Returns, under their spare ids, the arrivals whose id belongs to another request.
fn add_by_id(db: &Connection, mut arrivals: Vec<StoredRequest>) -> Result<Vec<StoredRequest>> {
    if arrivals.is_empty() {
        return Ok(Vec::new());
    }
    // Only the places are sorted, since the arrivals pack best in the order of their logs.
    let ids = arrivals.iter().map(|arrival| arrival.request.id);
    let mut by_id: Vec<(RequestId, usize)> = ids.zip(0..).collect();
    by_id.sort_unstable();

    let requests = Requests::of(db);
    let loaded = requests.load_by_id(by_id.iter().map(|(id, _)| *id))?;
    let stored: HashMap<RequestId, &StoredRequest> = loaded
        .iter()
        .map(|stored| (stored.request.id, stored))
        .collect();

    let mut displaced = Vec::new();
    let mut replaced = HashSet::default();
    let mut is_winner = vec![false; arrivals.len()];
    for copies in by_id.chunk_by(|a, b| a.0 == b.0) {
        let id = copies[0].0;
        let stored = stored.get(&id).copied();
        // The arrival into which the copies so far are merged, unless none has changed anything.
        let mut winner: Option<usize> = None;
        for &(_, place) in copies {
            let Some(old) = winner.map(|winner| &arrivals[winner]).or(stored) else {
                winner = Some(place);
                continue;
            };
            if let Some(another) = under_spare_id(old, &arrivals[place]) {
                displaced.push(another);
            } else if let Some(merged) = merge(db, old, &arrivals[place])? {
                arrivals[place] = merged;
                winner = Some(place);
            }
        }
        if let Some(winner) = winner {
            is_winner[winner] = true;
            if stored.is_some() {
                replaced.insert(id);
            }
        }
    }
    let winners: Vec<_> = arrivals
        .into_iter()
        .zip(is_winner)
        .filter_map(|(arrival, is_winner)| is_winner.then_some(arrival))
        .collect();

    requests.replace(loaded, |old| replaced.contains(&old.request.id), &winners)?;
    // A merged request can belong to another thread than the one whose log was read.
    for run in winners.chunk_by(|a, b| a.thread == b.thread && a.revision == b.revision) {
        threads::touch(db, run[0].thread, run[0].revision)?;
    }
    Ok(displaced)
}

/// `new` as a request of its own, if it only shares its id with `old`. A true copy in another
/// thread keeps its request's time or its prompt.
fn under_spare_id(old: &StoredRequest, new: &StoredRequest) -> Option<StoredRequest> {
    let spare_id = new.request.spare_id?;
    let is_another = new.thread != old.thread
        && new.request.at != old.request.at
        && new.request.reading.is_partial == old.request.reading.is_partial
        && new.request.reading.tokens.context() != old.request.reading.tokens.context();
    if !is_another {
        return None;
    }
    let mut another = new.clone();
    another.request.id = spare_id;
    another.request.spare_id = None;
    Some(another)
}

/// What replaces a request on meeting it again, if anything does.
fn merge(
    db: &Connection,
    old: &StoredRequest,
    new: &StoredRequest,
) -> Result<Option<StoredRequest>> {
    let is_same_thread = new.thread == old.thread;
    if corrects(old, new) {
        let mut corrected = new.clone();
        if is_same_thread && old.request.reading.tokens == new.request.reading.tokens {
            corrected.revision = old.revision;
        }
        return Ok(Some(corrected));
    }
    // Where nothing in a copy says that it is one, the older file is the original.
    let is_original = !is_same_thread && logs::born(db, new.log)? < logs::born(db, old.log)?;
    let is_later = new.request.reading.supersedes(&old.request.reading);
    // The log moved or was rewritten, and a later reader will find the request in the new one.
    let has_moved = is_same_thread && new.log != old.log;
    if !(is_original || is_later || has_moved) {
        return Ok(None);
    }
    let mut merged = if is_original { new } else { old }.clone();
    let latest = if is_later { new } else { old };
    merged.request.model = latest.request.model.clone();
    merged.request.reading = latest.request.reading;
    if is_original || is_later {
        merged.revision = new.revision;
    }
    if has_moved {
        merged.log = new.log;
    }
    Ok(Some(merged))
}

/// Whether a newer reader has found again what an earlier one stored. It knows better, unless all
/// that is left of the reply is a row from before its end.
fn corrects(old: &StoredRequest, new: &StoredRequest) -> bool {
    let is_same_source = new.thread == old.thread || new.log.is_some() && new.log == old.log;
    let generated = |stored: &StoredRequest| stored.request.reading.tokens.generated();
    let is_cut_short = new.request.reading.is_partial && generated(new) < generated(old);
    old.is_outdated && is_same_source && !is_cut_short
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::{add, contents, outputs, request, store};
    use super::super::ids::{LogId, Revision};
    use super::*;
    use crate::agents::Request;

    fn partial(mut request: Request) -> Request {
        request.reading.is_partial = true;
        request
    }

    #[test]
    fn a_request_that_is_read_again_changes_nothing() {
        let db = store();
        add(&db, 1, "a", [request("r", 10, 5), request("r", 10, 5)]);
        add(&db, 1, "a", [request("r", 10, 5)]);
        assert_eq!(outputs(&db), "a:5");
        assert_eq!(contents(&db)[0].1.revision, Revision(1));
    }

    #[test]
    fn the_furthest_reading_counts_in_either_order() {
        for order in [[5, 9], [9, 5]] {
            let db = store();
            for output in order {
                add(&db, 1, "a", [request("r", 10, output)]);
            }
            assert_eq!(outputs(&db), "a:9");
        }
    }

    #[test]
    fn a_finished_reading_beats_a_larger_partial_one() {
        let db = store();
        add(&db, 1, "a", [partial(request("r", 10, 9))]);
        add(&db, 1, "a", [request("r", 10, 5)]);
        assert_eq!(outputs(&db), "a:5");
    }

    #[test]
    fn the_session_of_the_older_file_pays_in_either_order() {
        let original = (1, "original", 5);
        let fork = (2, "fork", 9);
        for order in [[original, fork], [fork, original]] {
            let db = store();
            for (log, thread, output) in order {
                add(&db, log, thread, [request("r", 10, output)]);
            }
            assert_eq!(outputs(&db), "original:9");
        }
    }

    #[test]
    fn a_request_that_only_shares_an_id_counts_once_under_its_spare() {
        let mut namesake = request("r", 20, 7);
        namesake.spare_id = Some(RequestId::of(&["spare"]));
        namesake.reading.tokens.input += 1;
        let db = store();
        add(&db, 1, "a", [request("r", 10, 5)]);
        add(&db, 2, "b", [namesake.clone()]);
        add(&db, 2, "b", [namesake]);
        assert_eq!(outputs(&db), "a:5 b:7");
    }

    #[test]
    fn a_request_follows_a_log_that_has_moved() {
        let db = store();
        add(&db, 1, "a", [request("r", 10, 5)]);
        add(&db, 2, "a", [request("r", 10, 5)]);
        assert_eq!(outputs(&db), "a:5");
        assert_eq!(contents(&db)[0].1.log, Some(LogId(2)));
    }

    #[test]
    fn a_newer_reader_lowers_a_count_but_not_from_a_partial_row() {
        let db = store();
        add(&db, 1, "a", [request("r", 10, 9), request("s", 20, 9)]);
        Requests::of(&db).mark_outdated(&[LogId(1)]).unwrap();
        let again = [request("r", 10, 5), partial(request("s", 20, 5))];
        add(&db, 1, "a", again);
        assert_eq!(outputs(&db), "a:5 a:9");
    }
}
