//! `serve`, `app` and `/v1/`, over real sockets. `tests/web/run` tests the page in a browser.

#[cfg(target_os = "linux")]
mod page_records;
mod routes;
mod security;
mod server;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Background, Lab, eventually};

const BEARER: &str = "Authorization: Bearer TOKEN";

/// A `cuer serve` or `cuer app` that ends with the test.
struct Server {
    process: Background,
    port: u16,
    token: String,
}

struct Response {
    status: u16,
    /// With its headers.
    text: String,
}

impl Response {
    fn json(&self) -> Value {
        let (_, body) = self.text.split_once("\r\n\r\n").unwrap();
        serde_json::from_str(body).unwrap()
    }
}

impl Server {
    fn start(lab: &Lab, command: &str) -> Self {
        let process = lab.spawn(&format!("exec cuer {command} --port 0"));
        eventually("the listening record", || process.stdout().ends_with('\n'));
        let listening: Value = serde_json::from_str(&process.stdout()).unwrap();
        let url = listening["url"].as_str().unwrap();
        let rest = url.strip_prefix("http://127.0.0.1:").unwrap();
        let (port, token) = rest.split_once("/?token=").unwrap();
        Self {
            process,
            port: port.parse().unwrap(),
            token: token.into(),
        }
    }

    /// In `line` and `headers`, PORT and TOKEN stand for the real ones.
    fn send(&self, line: &str, headers: &[&str], body: &str) -> TcpStream {
        let mut head = format!("{line} HTTP/1.1\r\n");
        if !headers.iter().any(|header| header.starts_with("Host")) {
            head += "Host: 127.0.0.1:PORT\r\n";
        }
        for header in headers {
            head += &format!("{header}\r\n");
        }
        head += &format!(
            "Connection: close\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        let head = head
            .replace("PORT", &self.port.to_string())
            .replace("TOKEN", &self.token);
        let mut socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(90)))
            .unwrap();
        socket.write_all((head + body).as_bytes()).unwrap();
        socket
    }

    fn request(&self, line: &str, headers: &[&str], body: &str) -> Response {
        let mut text = String::new();
        let mut socket = self.send(line, headers, body);
        socket.read_to_string(&mut text).unwrap();
        let status = text.split(' ').nth(1).unwrap().parse().unwrap();
        Response { status, text }
    }

    /// With no token, unless the headers have it.
    fn raw(&self, line: &str, headers: &[&str]) -> Response {
        self.request(line, headers, "")
    }

    fn call(&self, line: &str, body: &str) -> Response {
        self.request(line, &[BEARER], body)
    }

    #[track_caller]
    fn records(&self, line: &str, body: &str) -> Vec<Value> {
        let response = self.call(line, body);
        assert_eq!(response.status, 200, "{line}: {}", response.text);
        response.json().as_array().unwrap().clone()
    }

    #[track_caller]
    fn get(&self, route: &str) -> Vec<Value> {
        self.records(&format!("GET /v1/{route}"), "")
    }

    #[track_caller]
    fn post(&self, route: &str, body: Value) -> Vec<Value> {
        self.records(&format!("POST /v1/{route}"), &body.to_string())
    }

    #[track_caller]
    fn refuses(&self, route: &str, body: Value, status: u16, complaint: &str) {
        let response = self.call(&format!("POST /v1/{route}"), &body.to_string());
        let error = response.json();
        assert_eq!(response.status, status, "{body}: {error}");
        assert_eq!(error["type"], "error", "{body}: {error}");
        let message = error["message"].as_str().unwrap();
        assert!(message.contains(complaint), "{body}: {error}");
    }
}
