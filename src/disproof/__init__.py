"""Catch a causal graph being wrong."""
