"""Grow a basis where the residuals ask: forward selection among blocks of functions, each by a robust F test.

What a least-squares fit leaves is uncorrelated with what it explains, so terms that were chosen by how much they
explain leave the later tests and intervals valid. A pair of columns is always fitted with the terms of both, as in
double selection (Belloni, Chernozhukov and Hansen 2014). See docs/methods/fit.md.
"""

from disproof.regression.growth.selection import column_terms, known_terms, learn_terms, noise_of, shared_terms

__all__ = ["column_terms", "known_terms", "learn_terms", "noise_of", "shared_terms"]
