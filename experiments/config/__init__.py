"""From the command line and YAML files to one resolved, checked config."""
