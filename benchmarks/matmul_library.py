"""A checked 2048-cubed half matmul through the Matmul library, beside the hand-written one, in one run."""

import functools

from measuring import compare, launch_time


def main() -> None:
    by_hand = functools.partial(launch_time, "matmul.asc")
    for config in ("CFG_NORM", "CFG_MDL"):
        library = functools.partial(launch_time, "matmul_library.asc", f"-DCONFIG={config}")
        compare(f"2048-cubed half matmul with {config}", library, "the hand-written kernel", by_hand)


if __name__ == "__main__":
    main()
