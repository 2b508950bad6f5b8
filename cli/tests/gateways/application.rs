//! The upstream behind a gateway. It answers with the request that has reached it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

/// Returns its port. It ends with the test run.
pub fn start() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming() {
            thread::spawn(|| answer(stream.unwrap()));
        }
    });
    port
}

/// Header names come back in lower case. The path `/broken` gets a 500, and a WebSocket an echo.
fn answer(mut stream: TcpStream) {
    let mut reader = BufReader::new(&stream);
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let Some(start) = lines.next() else { return };
    let (mut echo, mut length) = (format!("application: {start}\n"), 0);
    for line in lines.take_while(|line| !line.is_empty()) {
        let (name, value) = line.split_once(':').unwrap();
        if name.eq_ignore_ascii_case("content-length") {
            length = value.trim().parse().unwrap();
        }
        echo += &format!("{}:{value}\n", name.to_lowercase());
    }
    if echo.contains("\nupgrade: websocket\n") {
        let headers = "Connection: Upgrade\r\nUpgrade: websocket";
        write!(&stream, "HTTP/1.1 101 Switching Protocols\r\n{headers}\r\n\r\n").unwrap();
        return drop(std::io::copy(&mut reader, &mut &stream));
    }
    reader.take(length).read_to_string(&mut echo).unwrap();
    let status = if start.contains(" /broken ") { "500 Broken" } else { "200 OK" };
    let headers = format!("Connection: close\r\nContent-Length: {}", echo.len());
    write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{echo}").unwrap();
}
