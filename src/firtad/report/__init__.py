"""A scan as one offline page."""
