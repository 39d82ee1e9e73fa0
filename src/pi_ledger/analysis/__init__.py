"""Pure functions of a Session."""
