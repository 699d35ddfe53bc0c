"""The `canopy` command."""
