"""Dividing work, running it in parallel, and collecting it."""
