"""A checked 2048-cubed half matmul through the Matmul library, beside the hand-written one, in one run."""

from kernels import ROUNDS, simulate

PROGRAMS = {
    "hand-written": ("matmul.asc",),
    "library, Norm": ("matmul_library.asc",),
    "library, MDL": ("matmul_library.asc", "-DCONFIG=CFG_MDL"),
}


def main() -> None:
    # Interleaved, so that a busy spell of the machine hits all three.
    rounds = [[simulate(*program)[0] for program in PROGRAMS.values()] for _ in range(ROUNDS)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for title, seconds in zip(PROGRAMS, best, strict=True):
        print(f"{title}: {seconds * 1e3:.0f} ms, ratio {seconds / best[0]:.2f}")


if __name__ == "__main__":
    main()
