"""``compare``: from a user's table and rasters to the points that the learners are tried on."""
