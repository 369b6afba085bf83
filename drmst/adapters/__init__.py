"""Adapters turn what users have (formulas, tables, files, fitted results) into fits."""
