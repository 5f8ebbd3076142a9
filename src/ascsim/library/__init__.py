"""The vendor's high-level kernel APIs and their host tiling, written once on `kernel` for C++ and for Python.

- `bridge`: how C++ calls a function here
- `calls`: what such a function uses to name itself and to report a finding
- `declarations`: the C++ headers, from the Python definitions

This file imports nothing, so that a program that does not use the library never loads it.
"""
