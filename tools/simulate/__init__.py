"""Simulated training scripts, whose true curves are known. See docs/scoreboard.md."""
