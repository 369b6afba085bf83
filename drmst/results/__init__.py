"""A comparison, its diagnostics, and their views."""
