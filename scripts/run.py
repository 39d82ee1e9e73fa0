"""Runs pi-ledger from this checkout, installing it on first use. Arguments are passed on."""

import sys

from environment import prepare, python

prepare()
sys.exit(python("-P", "-m", "pi_ledger", *sys.argv[1:]))
