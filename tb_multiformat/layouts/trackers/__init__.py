"""The layouts of particular tools, a module for each, and what they share."""
