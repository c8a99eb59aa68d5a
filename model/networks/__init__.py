"""Networks as they are trained: bodies, necks, heads and their blocks."""
