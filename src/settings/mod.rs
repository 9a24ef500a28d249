//! Settings: their defaults, the files and flags that change them, and where each came from.
//!
//! Each setting is declared once, in `declarations`. Its flag, its help and the checks on a file
//! all follow from that.

mod config;
mod declarations;
mod layer;
mod preset;
mod price;

pub use config::{Config, SettingRecord};
pub use declarations::{DECLARATIONS, Declaration, Group, Kind, Mode, Settings};
pub use layer::{Layer, Origin};
pub use preset::Preset;
pub use price::Price;
