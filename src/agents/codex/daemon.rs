//! Plain `codex` is only a client: a shared daemon runs its turns, and goes on spending if the client dies.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tungstenite::WebSocket;

const PATIENCE: Duration = Duration::from_secs(5);

/// JSON-RPC, over a WebSocket, over the daemon's Unix socket.
pub fn interrupt(root: &Path, session: &str, turn: &str) -> Result<()> {
    // It is a link to a path short enough for a socket.
    let socket = root
        .join("app-server-control/app-server-control.sock")
        .canonicalize();
    let stream = socket
        .and_then(UnixStream::connect)
        .context("cannot reach the control socket of the Codex daemon")?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let (mut socket, _) = tungstenite::client("ws://localhost/", stream)?;
    call(
        &mut socket,
        "initialize",
        json!({ "clientInfo": { "name": "cuer", "version": env!("CARGO_PKG_VERSION") } }),
    )?;
    socket.send(json!({ "method": "initialized" }).to_string().into())?;
    call(
        &mut socket,
        "turn/interrupt",
        json!({ "threadId": session, "turnId": turn }),
    )
}

fn call(socket: &mut WebSocket<UnixStream>, method: &str, params: Value) -> Result<()> {
    socket.send(
        json!({ "id": method, "method": method, "params": params })
            .to_string()
            .into(),
    )?;
    let deadline = Instant::now() + PATIENCE;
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
