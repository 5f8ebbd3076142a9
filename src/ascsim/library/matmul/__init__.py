"""Matmul: its tiling search on the host, and its lowering to instructions. docs/matmul.md describes both."""
