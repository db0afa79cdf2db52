"""From a way in to a `Change`, and from a `Change` to a folder that holds exactly its tree."""
