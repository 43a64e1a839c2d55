"""What tasks are written with, and how they are compiled and run.

A task may call only what is in this package or in its own module: those are the files that its
entry in the disk cache is keyed by.
"""
