//! What stands for a secret, and from which length on it is surely one.

/// What a mask leaves of a secret.
pub(crate) const MASK: &str = "[secret]";
/// A shorter secret may be part of an id by chance, as the name of an index is.
pub(super) const UNMISTAKABLE_BYTES: usize = 16;
