"""Rust's linter. Its warnings count, since projects run it with `-D warnings`."""

from gate.projects.linters import Linter

LINTERS = (
    Linter(
        "clippy",
        {"clippy.toml": "", ".clippy.toml": "", "Cargo.toml": "lints"},
        r"#!?\[(?:allow|expect)\([^\]\n]*\)\]",
        ("cargo", "clippy", "--offline", "--all-targets", "--message-format=short"),
        variables={"CARGO_TARGET_DIR": "{temp}/clippy"},
    ),
)
