//! Codex's shared daemon.
//!
//! Plain `codex` is only a client: the daemon runs its turns, and goes on if the client dies.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tungstenite::WebSocket;

const TIMEOUT: Duration = Duration::from_secs(5);

/// JSON-RPC, over a WebSocket, over the daemon's Unix socket.
pub fn interrupt(root: &Path, session: &str, turn: &str) -> Result<()> {
    // It is a link to a path short enough for a socket.
    let socket = root
        .join("app-server-control/app-server-control.sock")
        .canonicalize();
    let stream = socket
        .and_then(UnixStream::connect)
        .context("cannot reach the control socket of the Codex daemon")?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    let (mut socket, _) = tungstenite::client("ws://localhost/", stream)?;
    let client = json!({ "name": "cuer", "version": env!("CARGO_PKG_VERSION") });
    call(&mut socket, "initialize", &json!({ "clientInfo": client }))?;
    socket.send(json!({ "method": "initialized" }).to_string().into())?;
    let which = json!({ "threadId": session, "turnId": turn });
    call(&mut socket, "turn/interrupt", &which)
}

/// Each method is called once, so its name serves as the call's id.
fn call(socket: &mut WebSocket<UnixStream>, method: &str, params: &Value) -> Result<()> {
    let request = json!({ "id": method, "method": method, "params": params });
    socket.send(request.to_string().into())?;
    let deadline = Instant::now() + TIMEOUT;
    while Instant::now() < deadline {
        let reply: Value = serde_json::from_slice(&socket.read()?.into_data()).unwrap_or_default();
        match reply.get("error") {
            _ if reply["id"] != method => {}
            Some(error) => bail!("the Codex daemon refused {method}: {}", error["message"]),
            None => return Ok(()),
        }
    }
    bail!("the Codex daemon did not answer {method}")
}
