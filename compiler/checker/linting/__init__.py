"""Warnings about programs that are correct."""
