"""Models turn arrays into a `Fit`."""
