"""Answers a request for one page of the HParams table without building every row."""
