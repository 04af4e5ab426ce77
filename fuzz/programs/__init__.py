"""Storing, showing and reducing programs."""
