"""Least squares on one conditioning set: the basis and its growth, the folds, and the workspace that shares them."""

from disproof.regression.clipping import clipped_noise
from disproof.regression.conditioning import Given, flexible_basis, joint_cells
from disproof.regression.features import COARSE_CONTRASTS, RANK_DEGREE, Features
from disproof.regression.fits import NO_TERMS, fit_with, linear_fit
from disproof.regression.flexible import design_matrix, flexible_fit, grown_terms, misfit, partial_out, remainder, slack
from disproof.regression.folds import fold_rows
from disproof.regression.growth import known_terms, learn_terms, noise_of, shared_terms
from disproof.regression.least_squares import DETERMINED, Projection, ones, whitener
from disproof.regression.long_rows import projection_on
from disproof.regression.neighbours import UNSEEN, misfit_share, neighbour_correlation
from disproof.regression.nugget import without_surface
from disproof.regression.prediction import held_out_gains
from disproof.regression.splines import quantile_knots, spline_basis
from disproof.regression.terms import Partition, Term, Terms, all_products, columns_of
from disproof.regression.workspace import STRETCH_ROWS, SURVEY, Workspace

__all__ = [
    "COARSE_CONTRASTS",
    "DETERMINED",
    "NO_TERMS",
    "RANK_DEGREE",
    "STRETCH_ROWS",
    "SURVEY",
    "UNSEEN",
    "Features",
    "Given",
    "Partition",
    "Projection",
    "Term",
    "Terms",
    "Workspace",
    "all_products",
    "clipped_noise",
    "columns_of",
    "design_matrix",
    "fit_with",
    "flexible_basis",
    "flexible_fit",
    "fold_rows",
    "grown_terms",
    "held_out_gains",
    "joint_cells",
    "known_terms",
    "learn_terms",
    "linear_fit",
    "misfit",
    "misfit_share",
    "neighbour_correlation",
    "noise_of",
    "ones",
    "partial_out",
    "projection_on",
    "quantile_knots",
    "remainder",
    "shared_terms",
    "slack",
    "spline_basis",
    "whitener",
    "without_surface",
]
