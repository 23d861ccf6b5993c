"""Folds, metrics and the cross-validation engine."""
