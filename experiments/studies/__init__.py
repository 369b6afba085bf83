"""One folder for each kind of study. Workers import only its cells."""
