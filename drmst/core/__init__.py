"""What the other packages share: fits, rows, dependence, statuses and errors."""
