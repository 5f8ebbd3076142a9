"""Seeded random kernels that call the table's functions and the queue classes with wild parameters.

    python tests/wild/wild_programs.py FIRST_SEED COUNT [--show]

A program may end with any finding. It must not crash the engine, make it raise, or keep it busy for long. The kernels
are Python, which narrows each argument as C++ does, so nothing has to be compiled. `--show` prints each call.
"""

import contextlib
import faulthandler
import json
import os
import random
import signal
import sys
import traceback
from collections import Counter

import numpy as np

import ascsim
from ascsim import asc
from ascsim.findings.python_names import spelled
from ascsim.isa import model
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel import core, enums, functions, launching, records, tensors

CPU_SECONDS = int(os.environ.get("WILD_CPU_SECONDS", 20))  # for one program
GM_BYTES = 256 << 10
EDGES = [(1 << bits) + step for bits in (4, 7, 8, 12, 14, 15, 16, 21, 24, 31, 32, 63, 64) for step in (-32, -1, 0, 1)]
DTYPES = {name: records.SCALAR_TYPES[dtype.cpp] for name, dtype in ARCH.dtypes.items()}
POSITIONS = {memory.name: enums.TPosition[memory.positions[0]] for memory in ARCH.memories}
SIZES = {"UB": 192 << 10, "L1": 512 << 10, "L0A": 64 << 10, "L0B": 64 << 10, "L0C": 128 << 10, "BT": 1024, "FB": 2048}


def instruction_of(entry):
    return next((step.instruction for step in reversed(entry.steps) if isinstance(step, model.Call)), None)


def is_for_cube(entry):
    instruction = instruction_of(entry)
    return bool(instruction) and any("UB" not in o.memories and o.memories != ("GM",) for o in instruction.operands)


# Trap and assert end a kernel by design, and the rest print.
CALLABLE = [f for f in ARCH.functions if not f.name.startswith(("Trap", "trap", "Dump", "Print"))]
FORMS = {id(entry): functions.overloads_of([entry])[0] for entry in CALLABLE}
BY_HANDLER = {}
for _entry in CALLABLE:
    _instruction = instruction_of(_entry)
    BY_HANDLER.setdefault(_instruction.handler.name if _instruction else "", []).append(_entry)
# More parameters leave more to go wrong.
WEIGHTS = [1 + len(instruction_of(entries[0]).handler.params if name else "") for name, entries in BY_HANDLER.items()]
# Those that set the modes and registers which later calls obey.
SETTERS = [entry for entry in CALLABLE if entry.name.startswith("Set") and entry.name != "SetFlag"]


class Program:
    def __init__(self, seed, shows):
        self.seed, self.shows = seed, shows
        rng = self.rng = random.Random(seed)
        self.wildness = rng.choice((0.03, 0.1, 0.1, 0.3, 0.7))
        self.uses_queues = rng.random() < 0.15
        families = rng.choices(list(BY_HANDLER.values()), WEIGHTS, k=rng.choice((1, 1, 1, 2, 4)))
        self.entries = [entry for family in families for entry in family]
        usual = "AIC_ONLY" if is_for_cube(self.entries[0]) else rng.choice(("AIV_ONLY",) * 3 + ("MIX_AIC_1_2",))
        self.kernel_type = rng.choice(ARCH.kernel_types).name if rng.random() < 0.2 else usual
        self.blocks = rng.choice((1,) * 30 + (2,) * 6 + (3, 3, 3, 50))
        self.cores_differ = rng.random() < 0.5
        self.settings = {"check": rng.random() < 0.85, "auto_sync": rng.random() < 0.5, "pedantic": True}

    def is_wild(self):
        return self.rng.random() < self.wildness

    def number(self, name="", tame=None):
        rng = self.rng
        if self.is_wild():
            return rng.choice((rng.choice(EDGES), -rng.randint(1, 64), rng.getrandbits(rng.randint(1, 17)), 0))
        if tame is not None:
            return tame
        if any(word in name.lower() for word in ("stride", "gap", "start", "offset", "flag", "id", "mode", "pad")):
            return rng.choice((0, 0, 1, 1, 2, 8, 16))
        return rng.choice((1, 1, 2, 3, 4, 16, 16, 32, 64))

    def offset(self, tame):
        """Seldom wild, since a wild address stops the call before it does any work."""
        return self.number(tame=tame) if self.rng.random() < 0.2 else tame

    def in_gm(self, dtype):
        return asc.GlobalTensor(self.gm.cast(dtype))[self.offset(self.rng.choice((0, 4096)))]

    def tensor(self, memory, dtype):
        rng = self.rng
        if rng.random() < self.wildness / 8:
            memory = rng.choice(list(POSITIONS))
        if memory == "GM":
            return self.in_gm(dtype)
        size = SIZES[memory]
        address = self.offset(rng.choice((0, 0, 0, size // 4, size // 4, size // 2, size - 1024)))
        count = self.number(tame=max(size - address, 0) * 8 // dtype.bitwidth // rng.choice((1, 1, 4)))
        return tensors.LocalTensor(dtype, POSITIONS[memory], address, count)[self.offset(0)]

    def value(self, kind, name, types, memories):
        rng = self.rng
        base, _, inner = kind.removesuffix(">").removesuffix("*").partition("<")
        element = records.SCALAR_TYPES.get(inner or base) or types.get(inner or base)
        if kind.endswith("*"):
            return self.gm.cast(element) + self.offset(0)
        if base.startswith("Global"):
            return self.in_gm(element)
        if base.startswith("Local"):
            return self.tensor(rng.choice([m for m in memories.get(name, ()) if m != "GM"] or ["UB"]), element)
        if base in ARCH.records:
            return self.record(ARCH.records[base], {"T": element}, memories)
        if base in enums.ENUMS:
            members = list(enums.ENUMS[base])
            return rng.choice(members[:1] * len(members) + members)
        if base == "bool":
            return rng.random() < (0.9 if name == "isSetMask" else 0.3)
        if base == "ShapeInfo":
            return asc.ShapeInfo([self.number() for _ in range(rng.randint(0, 4))])
        if base == "FixpipeConfig":
            return rng.choice((records.FixpipeConfig.cfg_nz(), records.FixpipeConfig.cfg_row_major()))
        if base == "IsResetLoad3dConfig":
            return records.IsResetLoad3dConfig(rng.random() < 0.8, rng.random() < 0.8)
        if element.is_float():
            return element(rng.choice((0.0, 1.0, -2.5, 1e30, float("inf"), float("nan"))))
        return self.number(name)

    def values(self, argument, types, memories):
        kind = argument.type.removeprefix("const ").removesuffix("&")
        if not argument.suffix.startswith("["):
            return self.value(kind, argument.name, types, memories)
        # An array of open length is as long as any count that the call accepts.
        length = int(argument.suffix[1:].partition("]")[0] or (8 if kind in ARCH.records else 2))
        return [self.value(kind, argument.name, types, memories) for _ in range(length)]

    def record(self, entry, types, memories):
        made = records.CLASSES[entry.name]()
        for field in entry.fields:
            if not field.suffix.startswith(" = ") or self.rng.random() < 0.2 + self.wildness:
                setattr(made, spelled(field.name), self.values(field, types, memories))
        return made

    def plan(self, entry):
        """Types and memories with which the call is likely to get past the table's checks."""
        rng, instruction = self.rng, instruction_of(entry)
        given = [a for a in entry.arguments if a.type.removeprefix("const ").startswith(("Local", "Global"))]
        operands = instruction.operands if instruction else ()
        names = [operand.name for operand in operands]
        places = {a.name: names.index(a.name) if a.name in names else i for i, a in enumerate(given) if i < len(names)}
        memories = {name: operands[place].memories for name, place in places.items()}
        if instruction and isinstance(instruction.pipe, dict):
            in_gm = tuple(a.type.startswith("Global") for a in given[:2])
            routes = [route for route in instruction.pipe if tuple(end == "GM" for end in route) == in_gm]
            route = rng.choice(routes or list(instruction.pipe))
            memories |= {name: route[place : place + 1] for name, place in places.items() if place < 2}
        types, variant = {}, None
        if instruction and instruction.signatures and rng.random() > self.wildness / 4:
            signature = rng.choice(instruction.signatures)
            variant = signature.variant
            for argument in given:
                if places.get(argument.name, 9) < len(signature.types):
                    types.setdefault(argument.type.partition("<")[2][0], DTYPES[signature.types[places[argument.name]]])
        anything = rng.choice(list(DTYPES.values()) if self.is_wild() else [asc.float16, asc.float32, asc.int8])
        return {name: types.get(name, types.get("T", anything)) for name in "TUSV"} | types, memories, variant

    def call(self, entry):
        types, memories, variant = self.plan(entry)
        form = FORMS[id(entry)]
        inputs = [a for a in entry.arguments if a.type.startswith("const ") or not a.type.endswith("&")]
        arguments = [self.values(argument, types, memories) for argument in inputs]
        keywords = {
            p.keyword: types.get(p.name, types["T"]) if p.type == "class" else self.value(p.type, p.name, types, {})
            for p in form.templates
        }
        if variant is not None:
            field, _, kind = instruction_of(entry).variant.partition(":")
            chosen = enums.ENUMS[kind](variant)
            arguments = [chosen if type(argument) is type(chosen) else argument for argument in arguments]
            for argument in arguments:
                if isinstance(argument, records.Record) and spelled(field) in vars(argument):
                    setattr(argument, spelled(field), chosen)
        self.do(functions.PUBLIC[spelled(entry.name)], *arguments, **keywords)

    def do(self, function, *arguments, **keywords):
        if self.shows:
            print(function.__name__, *arguments, keywords or "", flush=True)
        return function(*arguments, **keywords)

    def use_queues(self):
        rng, number = self.rng, self.number
        positions = list(enums.TPosition) if self.is_wild() else [asc.TPosition.VECIN, asc.TPosition.VECOUT]
        pipe, pools = asc.TPipe(), [asc.TBufPool(rng.choice(positions), rng.randint(0, 16)) for _ in range(2)]
        queues = [asc.TQue(rng.choice(positions), number(tame=2)) for _ in range(2)]
        queues.append(asc.TQueBind(rng.choice(positions), rng.choice(positions), number(tame=1)))
        plain, held = asc.TBuf(rng.choice(positions)), [tensors.LocalTensor(asc.float32)][: self.is_wild()]
        for queue in queues:
            self.do(pipe.init_buffer, queue, number(tame=3), number(tame=1024))
        self.do(pipe.init_buffer, plain, number(tame=1024))
        held.append(self.do(queues[0].alloc_tensor, asc.float32))
        for _ in range(rng.randint(1, 25)):
            queue, tensor, event = rng.choice(queues), rng.choice(held[-3:]), rng.choice(list(enums.HardEvent))
            owner, dtype = rng.choice((pipe, pipe, *pools)), rng.choice(list(DTYPES.values()))
            queue = queues[0] if rng.random() < 0.7 else queue
            function, *arguments = rng.choice(
                [
                    *[(queue.alloc_tensor, asc.float32), (queue.enque, tensor), (queue.deque, asc.float32)] * 2,
                    (queue.free_tensor, tensor),
                    (queue.enque, tensor, rng.choice(positions), rng.choice(positions)),
                    (queue.free_all_event,),
                    (queue.has_idle_buffer,),
                    (owner.init_buffer, queue, number(), number()),
                    (owner.init_buf_pool, rng.choice(pools), number(tame=4096), rng.choice((None, None, *pools))),
                    (rng.choice((owner.reset, pipe.destroy, pipe.init)),),
                    (plain.get, dtype, number()),
                    (plain.get_with_offset, number(), number(tame=32), dtype),
                    (asc.pop_stack_buffer, dtype, rng.choice(positions)),
                    (pipe.alloc_event_id, event),
                    (pipe.release_event_id, number(), event),
                    (asc.duplicate, tensor, 1, number()),
                    (tensor.set_value, number(), 1),
                    (tensor.get_value, number()),
                    (tensor.set_user_tag, number()),
                    (self.tensor(rng.choice(("GM", "UB")), dtype).get_value, number()),
                    (self.tensor(rng.choice(("GM", "UB")), dtype).set_value, number(), 1),
                ]
            )
            with contextlib.suppress(ascsim.InvalidInput):
                if isinstance(result := self.do(function, *arguments), tensors.LocalTensor):
                    held.append(result)

    def run_core(self, arguments):
        running, self.gm = core.current(), arguments["gm"]
        own = running.block * 3 + running.sub_block + 2 * running.is_cube if self.cores_differ else 0
        # Another core may run whenever this one waits.
        mine = object.__new__(Program)
        vars(mine).update(vars(self), rng=random.Random(f"{self.seed} {own}"))
        mine.play(running)

    def play(self, running):
        rng = self.rng
        if rng.random() < 0.7:
            memory = "L1" if running.is_cube else "UB"
            whole = tensors.LocalTensor(asc.uint8, POSITIONS[memory], 0, SIZES["UB"])
            asc.data_copy(whole, asc.GlobalTensor(self.gm), SIZES["UB"])
        if self.uses_queues:
            return self.use_queues()
        for _ in range(rng.randint(1, 8)):
            with contextlib.suppress(ascsim.InvalidInput):
                self.call(rng.choice(SETTERS if rng.random() < 0.25 else self.entries))

    def run(self, data):
        """Returns the kinds of its findings."""
        with ascsim.simulate(**self.settings) as report, contextlib.suppress(ascsim.InvalidInput, ascsim.Unsupported):
            launching.launch("wild", self.run_core, self.blocks, {"gm": data.copy()}, kernel_type=self.kernel_type)
        json.dumps(report.to_json(), allow_nan=False)
        assert all(0 < (launch.task_us or 1) < 1e12 for launch in report.launches), report.launches
        return {finding.kind for finding in report.findings}


def main(first, count, shows):
    """Prints each seed before its program runs, and at the end what the programs reached."""
    faulthandler.enable()
    noise = np.random.default_rng(0).integers(0, 256, GM_BYTES, np.uint8)
    # Small numbers make offsets and indices that lie inside their tensors.
    contents = [noise, (noise.view(np.uint32) % 64 * 4).view(np.uint8), np.zeros_like(noise)]
    completed, kinds, faults = Counter(), Counter(), []
    issue = core.issuing.issue

    def counting(op, *words, **params):
        result = issue(op, *words, **params)
        completed[ARCH.instructions[op].handler.name] += 1
        return result

    core.issuing.issue = counting
    for seed in range(first, first + count):
        print("seed", seed, flush=True)
        # Unhandled, this signal ends the process. It counts CPU time, so a busy machine does not set it off.
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            kinds.update(Program(seed, shows).run(contents[seed % 3]))
        except Exception:
            faults.append(seed)
            print(f"seed {seed}: {traceback.format_exc()}", file=sys.stderr)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps({"faults": faults, "completed": completed, "kinds": kinds}))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), "--show" in sys.argv)
