//! A stream of bytes through the protocol's framing. A message that is read can be sent on.

#![no_main]

// The server is a program, so there is no library to take this from.
#[path = "../../server/src/lsp/framing.rs"]
mod framing;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));

fn check(mut input: &[u8]) {
    while let Some(frame) = framing::read(&mut input) {
        let Ok(message) = frame else { continue };
        let mut written = Vec::new();
        framing::write(&mut written, &message.to_string()).expect("a vector takes any write");
        let mut rest = written.as_slice();
        assert_eq!(framing::read(&mut rest), Some(Ok(message)));
        assert!(rest.is_empty(), "the frame is longer than its header says");
    }
}
