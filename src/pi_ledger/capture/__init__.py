"""Provider payloads, redaction and the journal writer."""
