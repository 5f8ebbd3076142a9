"""Prints what a search needs of an operator's definition, as a last line of JSON. Its argument is `ascsim op`'s job."""

import json
import sys
from pathlib import Path

from ascsim.operators import loading
from ascsim.tiling.formats import PLAIN_FORMATS

if __name__ == "__main__":
    _job = json.loads(sys.argv[1])
    _inputs = loading.load(
        Path(_job["path"]), _job["name"], _job["defines"], [*map(Path, _job["includes"])]
    ).definition.inputs
    _columns = zip(*(zip(entry.dtypes, entry.formats, strict=True) for entry in _inputs), strict=True)
    _plain = [tuple(dtype for dtype, _ in column) for column in _columns if all(f in PLAIN_FORMATS for _, f in column)]
    _described = [(entry.name, entry.kind, entry.is_constant) for entry in _inputs]
    print(f"\n{json.dumps({'inputs': _described, 'types': list(dict.fromkeys(_plain))})}")
