"""Batched numerical primitives. Nothing here knows about models or tests."""
