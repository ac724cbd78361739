"""Keeps one file up to date: the reading function, workers, the cache and sampling."""
