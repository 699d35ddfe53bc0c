"""Mahout's commands and files, on our pipeline."""
