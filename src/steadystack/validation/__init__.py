"""Nested cross-validation, metrics, tests, odds-ratio inference and stability."""
