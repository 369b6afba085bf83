"""A table and a formula into designs."""
