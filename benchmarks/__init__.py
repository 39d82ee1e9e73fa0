"""Targets, measured as ratios within one run: `python3 scripts/benchmark.py --help`."""
