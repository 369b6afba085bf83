"""Figures, tables and the report, whatever the kind of study."""
