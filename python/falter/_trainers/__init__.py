"""Runs users' training code for `check-trainer`."""
