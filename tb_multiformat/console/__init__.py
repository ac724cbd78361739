"""Curves from what a job printed. docs/console.md gives the rules.

    bytes > terminal > skeletons > shapes > progress > a table a stream > naming > runs

It stands apart from `formats` because it has to know what words mean.
"""
