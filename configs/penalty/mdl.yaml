about: Minimum description length, which depends on units.
