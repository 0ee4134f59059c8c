"""Test doubles of the providers' management APIs, written from their contracts. They send deliveries too."""

from .cleff import Cleff
from .properly import Properly

__all__ = ["Cleff", "Properly"]
