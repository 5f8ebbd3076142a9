"""A call of the vector library, which goes through Python, beside the same instructions written in C++."""

from functools import partial

from measuring import compare, launch_time

if __name__ == "__main__":
    for tile in (8192, 1024):
        run = partial(launch_time, "sigmoid.asc", f"-DTILE={tile}", "-DLAUNCHES=2")
        compare(f"Sigmoid in tiles of {tile}", run, "by hand", partial(run, "-DBY_HAND"))
