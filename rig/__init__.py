"""A scripted model provider on loopback and a driver for the real Pi, for tests, benchmarks and the demo."""
