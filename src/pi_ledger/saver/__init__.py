"""Cutting the bill: the slimming policy, recovery, compaction and the what-if replay."""
