"""From the files of a batch to sheets of text cells, whatever their format."""
