"""The commands and their options.

Each imports its action only when it is called, so none pays for another's dependencies.
"""
