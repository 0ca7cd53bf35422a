"""Benchmarks and other scripts for developers."""
