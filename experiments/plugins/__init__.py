"""Users' own DGPs, pairs, penalties and methods. Plain functions see one replication at a time."""
