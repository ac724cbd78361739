"""From a folder to runs: one module for each tool, and the plain fallback."""
