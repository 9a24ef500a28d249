//! The code keeps to the rules in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The names in the first column of the page's table of modules.
fn modules_in_order() -> Vec<String> {
    let page = fs::read_to_string(format!("{ROOT}/docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| `cli`"));
    let first_cells = table.map_while(|row| row.split('|').nth(1));
    let names = first_cells.flat_map(|cell| cell.split(','));
    names
        .map(|name| name.trim_matches([' ', '`']).to_owned())
        .collect()
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    if path.extension().is_some_and(|extension| extension == "rs") {
        return vec![path.to_owned()];
    }
    let entries = fs::read_dir(path).into_iter().flatten();
    entries
        .flat_map(|entry| rust_files(&entry.unwrap().path()))
        .collect()
}

#[test]
fn imports_point_down_the_table() {
    let modules = modules_in_order();
    let import = Regex::new(r"crate::(\w+)").unwrap();
    let source = Path::new(ROOT).join("src");
    for file in rust_files(&source) {
        let top = file.strip_prefix(&source).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs");
        if module == "main" {
            continue;
        }
        let place = modules.iter().position(|name| name == module);
        let allowed = &modules[place.expect("every module is in the table")..];
        for found in import.captures_iter(&fs::read_to_string(&file).unwrap()) {
            let imported = found[1].to_owned();
            assert!(allowed.contains(&imported), "{file:?} uses {imported}");
        }
    }
}

#[test]
fn only_the_owners_of_tables_reach_a_stores_connection() {
    let owners = [
        "accounts/registry.rs",
        "events/journal.rs",
        "meter",
        "planner/store.rs",
        "queue",
        "store",
        "watchdog/store.rs",
    ];
    let source = Path::new(ROOT).join("src");
    for file in rust_files(&source) {
        let is_owner = owners
            .iter()
            .any(|path| file.starts_with(source.join(path)));
        let text = fs::read_to_string(&file).unwrap();
        assert!(is_owner || !text.contains(".db()"), "{file:?}");
    }
}
