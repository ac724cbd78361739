"""JSON, as one document or as an object a line."""
