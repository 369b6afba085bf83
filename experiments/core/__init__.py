"""What all parts of the framework share: grids, random streams, counts and their errors."""
