"""Runs a job in worker processes, on Ray or in this process, whatever the job is."""
