"""A neural detector of the user's choosing: pictures in, boxes out."""
