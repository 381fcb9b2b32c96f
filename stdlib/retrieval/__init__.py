"""Indexes of text, and searching them."""
