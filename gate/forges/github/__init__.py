"""GitHub, and GitHub Enterprise."""

from gate.forges.github.waivers import label_waivers

__all__ = ["label_waivers"]
