"""What a version says of its own worth: scores, applicability, errors, history and the report."""
