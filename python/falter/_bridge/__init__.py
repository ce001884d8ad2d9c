"""The two directions between Python and Rust: arguments go down, and the host is called back."""
