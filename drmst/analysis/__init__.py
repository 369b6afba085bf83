"""What is built on comparisons: many models, power and stability."""
