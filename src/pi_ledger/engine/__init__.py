"""The process that Pi talks to."""
