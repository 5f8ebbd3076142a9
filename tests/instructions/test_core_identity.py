from pathlib import Path

from ascsim.runner.program import Request, run


def test_each_core_of_a_mixed_kernel_knows_its_place(capfd):
    report = run(Request([Path(__file__).with_name("identity.asc")]))
    assert (report.status, report.findings) == ("ok", [])
    expected = [
        *(f"cube {block} of 3, part 0 of 1 1 1; raw {block} of 3, part 0 of 1" for block in range(3)),
        *(f"vector {i} of 3, part {i % 2} of 2 2 2; raw {i // 2} of 3, part {i % 2} of 2" for i in range(6)),
        f"version 220, own pipe 1, system workspace at 0, user workspace at {16 << 20}, time rises 1",
    ]
    assert sorted(capfd.readouterr().out.splitlines()) == sorted(expected)
