"""Who decides: the governing policy, the profile, and people's waivers."""
