"""Pages: each one file that loads nothing."""
