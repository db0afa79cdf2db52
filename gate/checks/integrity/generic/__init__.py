"""Integrity for suites that the Python plug-in does not watch: JavaScript, Go, Rust and any command."""
