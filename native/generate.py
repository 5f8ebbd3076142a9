"""Writes the engine's tables from the isa table. The build runs this; nothing that it writes is committed."""

import sys
from pathlib import Path

import jinja2

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "src"))


def main(target: Path) -> None:
    from ascsim.isa import WIDEST_ARCH, cpp, model, vector
    from ascsim.isa.dav3510 import lanes

    entries = WIDEST_ARCH.instructions
    names = {
        "arch": WIDEST_ARCH,
        "model": model,
        "vector": vector,
        "lane_ops": lanes.OPS,
        "handlers": {entry.handler.name: entry.handler for entry in entries if entry.handler.is_native}.values(),
        "traits": sorted({trait for entry in entries for trait in entry.traits}),
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    files = {
        name.removesuffix(".j2"): environment.get_template(name).render(names) for name in environment.list_templates()
    }
    files["ascsim/shared_tables.h"] = cpp.shared_header(WIDEST_ARCH, WIDEST_ARCH)
    for name, text in files.items():
        path = target / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # An unchanged file keeps its time, so that only what depends on a change is rebuilt.
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
    (target / "stamp").touch()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
