"""How often each test selects each model: its cells, its dataset, its figures and its findings."""
