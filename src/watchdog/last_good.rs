//! The settings that stay in force while a configuration file is broken.
//!
//! Whenever a guard finds a file sound, it keeps a copy in `~/.cuer/last-good/`.

use std::path::Path;

use anyhow::{Result, ensure};

use super::faults::Fault;
use crate::meter::Meter;
use crate::settings::{Config, Layer, Origin};
use crate::store::{Machine, files};

/// The file's settings if it is sound. If not, the last good ones or, with none, whichever of its
/// keys are sound.
pub fn read(machine: &Machine, origin: Origin, file: &Path) -> (Layer, Option<Fault>) {
    let copy = Layer::last_good_file(machine, file);
    let last_good = copy
        .exists()
        .then(|| Layer::read(origin, &copy).ok())
        .flatten();
    let error = match read_sound(machine, origin, file, last_good.as_ref()) {
        Ok(layer) => {
            // No copy is as good as one of a file that does not exist.
            let is_kept =
                last_good.map_or(!file.exists(), |last_good| last_good.values == layer.values);
            if !is_kept {
                // On a full disk the older copy stays, which is the best that can be done.
                let _ = files::replace_json(&copy, &layer.values);
            }
            return (layer, None);
        }
        Err(error) => error,
    };
    let remedy = if last_good.is_some() {
        "the last good settings stay in force"
    } else {
        "what can be read of it stays in force"
    };
    let layer = last_good
        .unwrap_or_else(|| Layer::salvage(origin, file, |layer| check(machine, layer).is_ok()));
    let fault = Fault::new(file.display(), format!("{error:#}; {remedy}"));
    (layer, Some(fault.since(files::touched(file))))
}

fn read_sound(
    machine: &Machine,
    origin: Origin,
    file: &Path,
    last_good: Option<&Layer>,
) -> Result<Layer> {
    // An editor leaves a file empty in mid-save, or for good on a full disk.
    let is_cut = last_good.is_some_and(|layer| !layer.values.is_empty()) && files::is_empty(file);
    ensure!(
        !is_cut,
        "{} is empty (to go back to the defaults, write {{}} there)",
        file.display()
    );
    let layer = Layer::read(origin, file)?;
    check(machine, &layer)?;
    Ok(layer)
}

/// Only the meter knows which agents `roots` may name.
fn check(machine: &Machine, layer: &Layer) -> Result<()> {
    if layer.values.contains_key("roots") {
        Meter::new(machine, &Config::default().with(layer.clone()).settings()?)?;
    }
    Ok(())
}
