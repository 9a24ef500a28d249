//! The page's files, which are part of the binary and hold no data.

use super::reply::Reply;

macro_rules! embed {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),+] };
}

const FILES: &[(&str, &str)] = embed![
    "index.html",
    "icon.svg",
    "base.css",
    "views.css",
    "main.js",
    "api.js",
    "dom.js",
    "format.js",
    "pass.js",
    "place.js",
    "agents.js",
    "session.js",
    "usage.js",
    "plan.js",
    "planner.js",
    "graph.js",
    "task.js",
    "accounts.js",
];

pub fn find(path: &str) -> Option<Reply> {
    let wanted = if path == "/" {
        "index.html"
    } else {
        path.strip_prefix('/')?
    };
    let (name, text) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let kind = match name.rsplit('.').next()? {
        "html" => "text/html",
        "css" => "text/css",
        "svg" => "image/svg+xml",
        _ => "text/javascript",
    };
    Some(Reply::new(200, kind, *text))
}
