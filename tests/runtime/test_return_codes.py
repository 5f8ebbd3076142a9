from pathlib import Path

import pytest


@pytest.mark.parametrize("group", ["devices", "default_device", "copies", "captures", "faults"])
def test_calls_return_the_vendors_codes(workspace, group):
    workspace.write("acl.json", '{"defaultDevice": {"default_device": "5"}}')
    outcome = workspace.run(Path(__file__).with_name("codes.asc"), "--", group)
    assert outcome.out == "done\n", outcome.err
    assert outcome.kinds == (["deadlock"] if group == "faults" else [])
