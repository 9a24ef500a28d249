//! Random ids and tokens.

use uuid::{Builder, Uuid};

/// Straight from the kernel. In a static binary the usual crate reads `/dev/urandom`, which a bare
/// root lacks.
#[expect(unsafe_code)]
pub fn uuid() -> Uuid {
    let mut bytes = [0; 16];
    // SAFETY: the pointer and the length are those of `bytes`.
    let status = unsafe { libc::getentropy(bytes.as_mut_ptr().cast(), bytes.len()) };
    assert_eq!(status, 0, "the system gives no random bytes");
    Builder::from_random_bytes(bytes).into_uuid()
}

/// 32 hexadecimal digits that cannot be guessed.
pub fn token() -> String {
    uuid().simple().to_string()
}

/// Twelve hexadecimal digits.
pub fn id() -> String {
    token()[..12].to_owned()
}
