"""A model directory to and from a Model that scores."""
