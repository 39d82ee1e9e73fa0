"""Pi session files and journals in, Session and history out."""
