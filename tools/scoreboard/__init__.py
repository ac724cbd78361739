"""Scores the reading rules on the training logs of public repositories. See docs/scoreboard.md."""
