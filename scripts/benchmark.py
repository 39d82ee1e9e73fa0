"""Installs what the benchmarks need, then runs them. Arguments are passed on; try --help."""

import os
import sys

from environment import ROOT, prepare_for_development, python

prepare_for_development()
os.environ["PYTHONPATH"] = str(ROOT)
sys.exit(python("-m", "benchmarks", *sys.argv[1:]))
