"""Data generating processes (DGPs). Their fields are the keys of a grid."""
