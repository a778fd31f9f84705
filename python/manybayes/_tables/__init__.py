"""Models for the groups of a table. The rules are those of the command, so that the two give the same results."""
