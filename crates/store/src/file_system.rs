//! Whether a folder lies on a disk of this machine.
//!
//! SQLite's write-ahead log shares memory between processes, and a lock on a folder is known only
//! to one kernel. Neither holds on a network file system, so anything in doubt counts as one.

use std::path::Path;

#[cfg(target_os = "linux")]
pub fn is_local(folder: &Path) -> bool {
    // The magic numbers of statfs(2): ext2 to ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs.
    const LOCAL: [u32; 7] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x2fc1_2fc1, 0x0102_1994, 0x794c_7630];
    rustix::fs::statfs(folder.join(".")).is_ok_and(|about| LOCAL.contains(&(about.f_type as u32)))
}

#[cfg(target_os = "macos")]
pub fn is_local(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder.join(".")).is_ok_and(|about| about.f_flags & MNT_LOCAL != 0)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn is_local(folder: &Path) -> bool {
    use std::path::{Component, Prefix};
    // Windows resolves a mapped network drive to its share, and so not to a drive letter.
    folder.join(".").canonicalize().is_ok_and(|whole| match whole.components().next() {
        Some(Component::Prefix(prefix)) => matches!(prefix.kind(), Prefix::VerbatimDisk(_)),
        _ => false,
    })
}
