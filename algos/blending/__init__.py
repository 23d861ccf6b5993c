"""Linear blending of hypotheses when the targets are hidden and only rMSE scores are available."""

from algos.blending.leaderboard import Blend, Leaderboard, query_all
from algos.blending.oracle import Oracle

__all__ = ["Blend", "Leaderboard", "Oracle", "query_all"]
