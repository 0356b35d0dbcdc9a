"""What headers mean: synonyms, units, and the layouts of public databases."""
