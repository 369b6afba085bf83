"""The two studies of the RSS-ratio rule: their cells, datasets, figures and findings."""
