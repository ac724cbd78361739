"""Reads the tables of a console log's kinds of line as one job's record. See docs/console.md.

evidence > streams > headings > jobs > counting > charts > plan
"""
