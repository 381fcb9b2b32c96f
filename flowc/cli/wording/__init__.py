"""Runs, questions and amounts, put into words."""
