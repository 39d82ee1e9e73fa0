"""Run bundles in the Proofline 0.1 format: build, verify, diff, sign and replay."""
