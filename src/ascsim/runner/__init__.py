"""Runs a program in a child process, and gathers what its processes report."""
