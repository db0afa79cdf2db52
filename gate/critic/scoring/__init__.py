"""Trajectories in, scores out. A new back end is one module and one branch of `backends._open`."""
