//! `/v1/changes`: a server-sent event whenever a view should look again. With no page open, nothing is followed.

use std::io::Write;

use anyhow::Result;

use super::call::Call;
use crate::overview::ChangeWatcher;
use crate::platform::shutting_down;
use crate::watchdog::Watchdog;

const HEAD: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nCache-Control: no-store\r\n\
                    Transfer-Encoding: chunked\r\n\r\n";
const EVENT: &str = "retry: 1000\ndata: changed\n\n";

/// After a failure the stream ends, and the browser asks again.
pub fn stream(call: &Call, mut client: impl Write) -> Result<()> {
    client.write_all(HEAD.as_bytes())?;
    let mut chunk =
        |text: &str| write!(client, "{:x}\r\n{text}\r\n", text.len()).and_then(|()| client.flush());
    let mut follow = || {
        let meter = Watchdog::open(&call.machine)?.meter;
        let workspace = call.workspace_if_any()?;
        let mut pulse = ChangeWatcher::new();
        while !shutting_down() {
            if pulse.beat(&meter, workspace.as_ref())? {
                chunk(EVENT)?;
            }
        }
        anyhow::Ok(())
    };
    let followed = follow();
    chunk("")?;
    followed
}
