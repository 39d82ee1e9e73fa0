"""Profiler, flight recorder and cost cutter for the Pi coding agent."""

__version__ = "0.1.0"
