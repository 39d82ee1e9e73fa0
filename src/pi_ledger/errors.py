class LedgerError(Exception):
    """Bad input or usage. The message names the cause and is shown as it is."""
