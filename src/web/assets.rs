//! The page's files, which are part of the binary and hold no data.

use super::reply::Reply;

macro_rules! embed {
    ($($name:literal,)+) => { &[$(($name, include_str!(concat!("page/", $name)))),+] };
}

/// Each file's name and text.
const FILES: &[(&str, &str)] = embed![
    "index.html",
    "icon.svg",
    "base.css",
    "views.css",
    "accounts.js",
    "agents.js",
    "api.js",
    "dom.js",
    "format.js",
    "forms.js",
    "graph.js",
    "main.js",
    "pass.js",
    "place.js",
    "plan.js",
    "planner.js",
    "session.js",
    "task.js",
    "thresholds.js",
    "usage.js",
    "widgets.js",
];

pub fn find(path: &str) -> Option<Reply> {
    let wanted = match path.strip_prefix('/')? {
        "" => "index.html",
        name => name,
    };
    let (name, text) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let media_type = match name.rsplit('.').next()? {
        "html" => "text/html",
        "css" => "text/css",
        "svg" => "image/svg+xml",
        _ => "text/javascript",
    };
    Some(Reply::new(200, media_type, *text))
}
