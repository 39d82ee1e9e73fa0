"""Typed data about a session. No I/O."""
