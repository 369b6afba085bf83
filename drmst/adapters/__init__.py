"""Another library's result, or arrays, into a fit."""
