"""Reports with known figures, so that the renderings are tested apart from the timing model."""

from ascsim.report import Advice, Finding, Launch, Location, Report, Site
from ascsim.report.profile import Buffer, Event, LineTime, Profile

SOURCE = """\
// 加法
void kernel() {
    pipe.InitBuffer(queue, 2, 4096);
    for (int i = 0; i < TILES; ++i) {
        DataCopy(x, xGm[i * TILE], TILE);
        Add(z, x, x, TILE);
        DataCopy(zGm[i * TILE], z, TILE);
    }
}
// far from any site
"""
BUFFER, LOAD, ADD, STORE = range(4)


def profile(file, cores=2, tiles=2):
    """Each tile is loaded for 1 us, added for 0.5 us and stored for 0.5 us, with no overlap."""
    sites = [Site(file, 3, "InitBuffer"), Site(file, 5, "DataCopy"), Site(file, 6, "Add", [Location(file, 20)])]
    sites.append(Site(file, 7, "DataCopy"))
    events = [
        event
        for core in range(cores)
        for start in range(0, 2 * tiles, 2)
        for event in (
            Event(core, "MTE2", LOAD, start, 1, 1, core, 4096, 0, -1),
            Event(core, "V", ADD, start + 1, 0.5, 1, core, 0, 1, LOAD),
            Event(core, "MTE3", STORE, start + 1.5, 0.5, 1, core, 4096, 1.5, ADD),
        )
    ]
    lines = [
        LineTime(ADD, "aiv_vec", cores * tiles, 0.5 * tiles, tiles),
        LineTime(LOAD, "aiv_mte2", cores * tiles, tiles, 0),
        LineTime(STORE, "aiv_mte3", cores * tiles, 0.5 * tiles, 1.5 * tiles),
    ]
    buffers = [Buffer("UB", start, 4096, BUFFER) for start in (0, 4096, 6144)]
    names = [f"core{core // 2}.veccore{core % 2}" for core in range(cores)]
    return Profile(names, sites, events, lines, buffers, {"UB": 196608})


def launch(kernel="add", cores=2, tiles=2, **changes):
    figures = {
        "type": "AIV_ONLY",
        "blocks": cores,
        "task_us": 2.0 * tiles,
        "mhz": 1850,
        "cores_us": {"aiv": 2.0 * tiles},
        "pipes_us": {"aiv_vec": 0.5 * tiles, "aiv_mte2": 1.0 * tiles, "aiv_mte3": 0.5 * tiles},
        "bound": "pipes that wait for each other",
        "work": {"cube_ops": 0, "vector_ops": 1e4 * tiles, "gm_bytes": 1e5 * tiles, "hbm_bytes": 1e4 * tiles},
        "peaks": {"cube_ops": 0, "vector_ops": 5e6, "gm_bytes": 6e6, "hbm_bytes": 1.5e6},
    }
    return Launch(kernel, cores, 3 * cores * tiles, **figures | changes)


def stopped(kernel="broken"):
    return Launch(kernel, 2, 5, type="AIV_ONLY", blocks=2)


def report(folder, name="add.asc", source=SOURCE, kernel="add", cores=2, tiles=2):
    file = str(folder / name)
    (folder / name).write_bytes(source.encode())
    advice = Advice("single-buffer", "the pipes take turns", "use two buffers", 1.5, [Site(file, 3, "one buffer")])
    sites = [Site(file, 6, "V reads it"), Site(file, 5, "MTE2 writes it")]
    race = Finding("race", "error", "V may read `x` too early", "add a flag", 4, sites, "`x`", kernel, "core 0", 2)
    launches = [launch(kernel, cores, tiles, advice=[advice])]
    return Report("Ascend910B1", "findings", [race], launches, profiles={0: profile(file, cores, tiles)})
