"""A label for an image, and a class for each pixel, from a texton forest in two dimensions."""
