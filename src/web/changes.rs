//! `/v1/changes`: a server-sent event whenever a view should look again. With no page open,
//! nothing is followed.

use std::io::{self, Write};

use anyhow::Result;

use super::call::Call;
use crate::overview::ChangeWatcher;
use crate::platform::shutting_down;
use crate::watchdog::Watchdog;

/// tiny_http would hold the events back in its buffer, so the response is written here.
const HEAD: &str = "HTTP/1.1 200 OK\r\n\
                    Content-Type: text/event-stream\r\n\
                    Cache-Control: no-store\r\n\
                    Transfer-Encoding: chunked\r\n\r\n";
const EVENT: &str = "retry: 1000\ndata: changed\n\n";
const LAST_CHUNK: &str = "";

/// After a failure the stream ends, and the browser asks again.
pub fn stream(call: &Call, mut client: impl Write) -> Result<()> {
    client.write_all(HEAD.as_bytes())?;
    let outcome = send_events(call, &mut client);
    send_chunk(&mut client, LAST_CHUNK)?;
    outcome
}

fn send_events(call: &Call, client: &mut impl Write) -> Result<()> {
    let meter = Watchdog::open(&call.machine)?.meter;
    let workspace = call.workspace_if_any()?;
    let mut changes = ChangeWatcher::new();
    while !shutting_down() {
        let has_changed = changes.poll(&meter, workspace.as_ref())?;
        call.leave_warnings();
        if has_changed {
            send_chunk(client, EVENT)?;
        }
    }
    Ok(())
}

fn send_chunk(client: &mut impl Write, text: &str) -> io::Result<()> {
    write!(client, "{:x}\r\n{text}\r\n", text.len())?;
    client.flush()
}
