"""Cross-validating several configs on the same folds."""
