//! Taking the setup's edit out of a file that the agent went on to edit.
//!
//! Both edits are described against the file as the setup left it. Git's own merge would not do:
//! it calls neighbouring edits a conflict, and a setup and an agent that both append to a file are
//! the usual case.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// The committed text with only the agent's edit. `None` if it reworded a line of the setup's.
pub fn separate(committed: &str, set_up: &str, edited: &str) -> Option<String> {
    let committed: Vec<_> = committed.split_inclusive('\n').collect();
    let set_up: Vec<_> = set_up.split_inclusive('\n').collect();
    let edited: Vec<_> = edited.split_inclusive('\n').collect();
    // Each of these would undo one of the setup's edits.
    let undoings = hunks(&set_up, &committed);
    let edits = hunks(&set_up, &edited);

    let is_from_setup = |line: usize| undoings.iter().any(|undoing| undoing.old.contains(&line));
    // The setup's lines that the agent has moved, changed or deleted.
    let touched = edits
        .iter()
        .flat_map(|edit| edit.old.clone())
        .filter(|line| is_from_setup(*line));
    let touched: Vec<_> = touched.map(|line| bare(set_up[line])).collect();
    let known_lines: HashSet<_> = committed.iter().copied().map(bare).collect();
    let known_words: HashSet<_> = committed.iter().copied().flat_map(words).collect();
    let new_words: Vec<_> = touched
        .iter()
        .copied()
        .flat_map(words)
        .filter(|word| !known_words.contains(word))
        .collect();
    let is_moved = |line: &str| touched.contains(&bare(line)) && !known_lines.contains(bare(line));
    let has_kept_part_of = |undoing: &Hunk| {
        let lines = set_up[undoing.old.clone()].iter().map(|line| bare(line));
        lines
            .filter(|line| !known_lines.contains(line))
            .any(|line| edited.iter().any(|kept| bare(kept) == line))
    };

    // What goes before each line of the set-up file, and which of its lines go.
    let mut inserted: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    let mut is_removed = vec![false; set_up.len()];
    for undoing in &undoings {
        is_removed[undoing.old.clone()].fill(true);
        if !edits.iter().any(|edit| edit.replaces(undoing)) {
            inserted
                .entry(undoing.old.start)
                .or_default()
                .extend(&committed[undoing.new.clone()]);
        } else if !undoing.new.is_empty() && has_kept_part_of(undoing) {
            // What the setup replaced would be lost, and there is no telling where it now belongs.
            return None;
        }
    }
    for edit in &edits {
        is_removed[edit.old.clone()].fill(true);
        let own: Vec<_> = edited[edit.new.clone()]
            .iter()
            .copied()
            .filter(|line| !is_moved(line))
            .collect();
        if own
            .iter()
            .any(|line| new_words.iter().any(|word| line.contains(word)))
        {
            return None;
        }
        let before_line = inserted.entry(edit.old.start).or_default();
        // A line that is put in before one of the setup's stays before the one that it replaced.
        let is_first = undoings
            .iter()
            .any(|undoing| undoing.old.start == edit.old.start && !undoing.old.is_empty());
        let place = if is_first { 0 } else { before_line.len() };
        before_line.splice(place..place, own);
    }

    let mut result = Vec::new();
    for (number, line) in set_up.iter().enumerate() {
        result.extend(inserted.remove(&number).unwrap_or_default());
        if !is_removed[number] {
            result.push(line);
        }
    }
    result.extend(inserted.remove(&set_up.len()).unwrap_or_default());
    Some(concatenate(&result))
}

/// A line that was once the last may lack its newline.
fn concatenate(lines: &[&str]) -> String {
    let mut text = String::new();
    for line in lines {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += line;
    }
    text
}

/// Some lines of the set-up file, and the lines of another version that stand in their place.
struct Hunk {
    old: Range<usize>,
    new: Range<usize>,
}

impl Hunk {
    /// Whether the agent removed the very place where the setup's hunk is, and so what the setup
    /// had replaced there.
    fn replaces(&self, undoing: &Self) -> bool {
        self.old.start < undoing.old.end && undoing.old.start < self.old.end
    }
}

fn hunks(old: &[&str], new: &[&str]) -> Vec<Hunk> {
    let old: Vec<_> = old.iter().copied().map(bare).collect();
    let new: Vec<_> = new.iter().copied().map(bare).collect();
    let operations = capture_diff_slices(Algorithm::Patience, &old, &new);
    let changes = operations
        .iter()
        .filter(|operation| operation.tag() != DiffTag::Equal);
    changes
        .map(|change| Hunk {
            old: change.old_range(),
            new: change.new_range(),
        })
        .collect()
}

fn bare(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::separate;

    #[test]
    fn neighbouring_edits_are_told_apart() {
        assert_eq!(
            separate("a\n", "a\nsecret\n", "a\nsecret\nb\n").unwrap(),
            "a\nb\n"
        );
        assert_eq!(
            separate("a\n", "a\nsecret\n", "A\nsecret\n").unwrap(),
            "A\n"
        );
        assert_eq!(
            separate("a", "a\nsecret", "a\nsecret\nb\n").unwrap(),
            "a\nb\n"
        );
    }

    #[test]
    fn a_placeholder_comes_back_in_its_place() {
        assert_eq!(
            separate("key=?\n", "key=secret\n", "a\nkey=secret\nb\n").unwrap(),
            "a\nkey=?\nb\n"
        );
    }

    #[test]
    fn a_line_that_the_setup_deleted_comes_back() {
        assert_eq!(
            separate("a\nb\nc\n", "a\nc\n", "a\nc\nd\n").unwrap(),
            "a\nb\nc\nd\n"
        );
    }

    #[test]
    fn a_moved_line_is_still_the_setups() {
        assert_eq!(
            separate("b\nc\n", "b\nc\nsecret\n", "secret\nb\nc\nd\n").unwrap(),
            "b\nc\nd\n"
        );
    }

    #[test]
    fn a_moved_line_that_stood_for_a_placeholder_cannot_be_put_back() {
        assert_eq!(
            separate("b\nc\nkey=?\n", "b\nc\nkey=secret\n", "key=secret\nb\nc\n"),
            None
        );
    }

    #[test]
    fn a_file_that_is_written_afresh_is_the_agents() {
        assert_eq!(
            separate("key=?\n", "key=secret\n", "other\n").unwrap(),
            "other\n"
        );
    }

    #[test]
    fn a_reworded_line_cannot_be_told_apart() {
        assert_eq!(
            separate("key=?\n", "key=secret\n", "key = 'secret'\n"),
            None
        );
        assert_eq!(separate("", "secret", "secretmore\n"), None);
    }
}
