"""From the text cells of one sheet to ids, positions, depths, dates and values, row for row."""
