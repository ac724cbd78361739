"""Turns what a job printed into a table for each kind of line. `infer/printed` reads those.

bytes > terminal > templates > tokens > fields > a table for each kind
"""
