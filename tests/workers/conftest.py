from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture
def workspace(workspace):
    for name in ("copying.py", "ranks.asc"):
        workspace.write(name, (HERE / name).read_text())
    return workspace
