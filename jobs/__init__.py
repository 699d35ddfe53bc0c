"""The MapReduce jobs, their driver, and the `canopy` command."""
