"""Training several recipes over seeds or folds, and tabulating what they score."""
