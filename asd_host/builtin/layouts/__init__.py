"""How data sets and users arrange recordings: DCASE, MIMII, a folder for each machine, a table."""
