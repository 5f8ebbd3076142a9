"""Turns a family's cases into one C++ program and its input files, runs that, and holds the outcome against them."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from instructions.arguments import Named
from instructions.formats import NUMPY, wide
from instructions.tensors import ARBITRARY, EXACT, UNINITIALIZED

from ascsim.runner.program import Request, run

UPLOAD, LAUNCH, DOWNLOAD = range(3)
ON_CHIP = ("UB", "L1", "L0A", "L0B")
PROBES = 12  # of each case's uninitialised bytes
EVERYTHING = "the whole image, whatever it holds"

SOURCE = """\
#include "driver.h"
{includes}
constexpr int64_t NAMED[] = {{{named}0}};
{functions}
void run_statement(int64_t index, Words w, Bytes gm) {{
    static constexpr void (*STATEMENTS[])(Words, Bytes) = {{{table}}};
    STATEMENTS[index](w, gm);
}}
void download(int64_t line, uint8_t* host, const uint8_t* device, size_t size) {{
{downloads}
}}
__global__ {core} void one_case(__gm__ int64_t* plan, __gm__ uint8_t* image) {{ run_case(plan, image); }}
int main(int, char** arguments) {{
    return drive(arguments, [](int64_t* plan, uint8_t* image, aclrtStream stream) {{
        one_case<<<1, 0, stream>>>(plan, image);
    }});
}}
"""


def _runs(chosen):
    """The start and the length of each run of true values."""
    starts, ends = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).T
    return zip(starts.tolist(), (ends - starts).tolist(), strict=True)


def _number(table, key):
    return table.setdefault(key, len(table))


def _as_read_back(memory, data, states):
    """L0A and L0B leave through Mmad, which mixes the 32 bytes of a row: see driver.h."""
    if memory not in ("L0A", "L0B"):
        return data, states
    data, states = data.reshape(-1, 32), states.reshape(-1, 32).max(axis=1, keepdims=True).repeat(32, axis=1)
    return (data.ravel(), states.ravel()) if memory == "L0A" else (data.T.ravel(), states.T.ravel())


class Program:
    def __init__(self, cases, folder, includes=""):
        self.cases, self.folder, self._includes = cases, folder, includes
        self._statements, self._named, self._downloads = {}, {}, {}
        self._plan, self._probes = [], Counter()
        self._image, self._size = [np.eye(32, dtype=np.uint8).ravel()], 1024
        self._uploads, self._launches, self._probing = [np.ones(1024, bool)], [], []
        self._areas = [self._add(case) for case in cases]
        self._write()

    def _add(self, case):
        """Returns, by memory, where the case's outcome lies in the image, and what is expected of it."""
        areas, places = {}, {}
        for memory in ("GM", *ON_CHIP):
            buffers = [buffer for buffer in case.buffers if buffer.memory == memory]
            is_read_back = bool(buffers) and (memory[:2] != "L0" or any(buffer.is_written for buffer in buffers))
            places[memory] = [self._size, case.sizes[memory], int(is_read_back)]
            self._image += [buffer.first_data for buffer in buffers]
            self._uploads += [buffer.first_states == EXACT for buffer in buffers]
            if is_read_back:
                data, states = (np.concatenate([getattr(b, part) for b in buffers]) for part in ("data", "states"))
                areas[memory] = (self._size, *_as_read_back(memory, data, states))
            self._size += case.sizes[memory]

        self._launches.append((LAUNCH, len(self._plan), 0, 0))
        self._plan += [places["GM"][0], *(word for memory in ON_CHIP for word in places[memory]), len(case.calls)]
        for call in case.calls:
            self._plan += [_number(self._statements, call.statement), len(call.words)]
            self._plan += [_number(self._named, word) if isinstance(word, Named) else word for word in call.words]

        # The checker's view of a byte shows when the host copies it: an uninitialised one draws a finding.
        quiet, loud = (_number(self._downloads, f"{case.recipe}: {what}") for what in ("initialised", "uninitialised"))
        for start, _, states in areas.values():
            self._probing += [(DOWNLOAD, start + first, size, quiet) for first, size in _runs(states <= ARBITRARY)]
            ends = [end for first, size in _runs(states == UNINITIALIZED) for end in (first, first + size - 1)]
            probed = case.rng.permutation(ends)[:PROBES].tolist()
            self._probing += [(DOWNLOAD, start + place, 1, loud) for place in probed]
            self._probes[f"{case.recipe}: uninitialised"] += len(probed)
        return areas

    def _write(self):
        uploads = [(UPLOAD, start, size, 0) for start, size in _runs(np.concatenate(self._uploads))]
        everything = [(DOWNLOAD, 0, self._size, _number(self._downloads, EVERYTHING))]
        np.array(uploads + self._launches + everything, np.int64).tofile(self.folder / "plain")
        np.array(uploads + self._launches + self._probing + everything, np.int64).tofile(self.folder / "probing")
        np.array([word % (1 << 64) for word in self._plan], np.uint64).tofile(self.folder / "plan")
        np.concatenate(self._image).tofile(self.folder / "image")
        copy = "aclrtMemcpy(host, size, device, size, ACL_MEMCPY_DEVICE_TO_HOST);"
        source = SOURCE.format(
            includes=self._includes,
            named="".join(f"int64_t({name}), " for name in self._named),
            functions="\n".join(f"STATEMENT(s{index}) {{ {text} }}" for text, index in self._statements.items()),
            table=", ".join(f"s{index}" for index in self._statements.values()),
            downloads="\n".join(f"if (line == {index}) {copy} // {what}" for what, index in self._downloads.items()),
            core="__vector__" if any(case.sizes["UB"] for case in self.cases) else "__cube__",
        )
        (self.folder / "cases.asc").write_text(source)
        self._lines = ["", *source.splitlines()]

    def run(self, instruction_set="", probes=True):
        """Returns the report, and the image with every case's outcome."""
        files = [self.folder / name for name in ("probing" if probes else "plain", "plan", "image", "outcome")]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ASCSIM_ISA", instruction_set)
            patch.setenv("ASCSIM_DEVICE_RULES", "off")  # the driver is host code that happens to run on a core
            report = run(Request([self.folder / "cases.asc"], list(map(str, files)), includes=[Path(__file__).parent]))
        assert len(report.launches) == len(self.cases), self._why_short(report)
        outcome = np.fromfile(files[-1], np.uint8)
        files[-1].unlink()
        return report, outcome

    def case_at(self, place):
        starts = [min(start for start, _, _ in areas.values()) for areas in self._areas]
        return self.cases[np.searchsorted(starts, place, "right") - 1]

    def _why_short(self, report):
        last = self.cases[max(len(report.launches) - 1, 0)].name
        return "\n".join([f"stopped at {last}: {report.message}", *(f.message for f in report.findings)])

    def findings(self, report):
        """What was found and what should have been, each by the line of the program that it concerns."""
        found = Counter()
        for finding in report.findings:
            places = [place for site in finding.sites for place in (site, *site.callers)]
            lines = [self._lines[place.line] for place in places if place.file.endswith("cases.asc")]
            line = max(lines, key=lambda text: "aclrtMemcpy" in text, default="")
            if finding.kind == "uninitialized" and line.endswith(EVERYTHING):
                continue
            if finding.kind == "uninitialized" and line.endswith(": uninitialised"):
                found[line.partition("// ")[2]] += finding.count
            elif (finding.kind, finding.severity) == ("bad-parameter", "warning") and "/* warns */" in line:
                found[line.partition("{ ")[2].removesuffix(" }")] += finding.count
            else:
                found[f"{finding.message} | {line}"] += finding.count
        warned = Counter(call.statement for case in self.cases for call in case.calls if "warns" in call.statement)
        return dict(found), dict(+self._probes + warned)

    @np.errstate(all="ignore")
    def wrong_values(self, outcome):
        """For each case in which some byte is not as expected, lines that say so."""
        lines = {}
        for case, areas in zip(self.cases, self._areas, strict=True):
            for memory, (start, data, states) in areas.items():
                got = outcome[start : start + len(data)]
                wrong = (got != data) & (states == EXACT)
                if wrong.any() and (found := list(_differences(case, memory, got, data, wrong))):
                    lines.setdefault(case, []).extend(found)
        return lines


def _differences(case, memory, got, expected, wrong):
    """Excuses the differences that a tolerance covers, and describes the rest."""
    for number, buffer in enumerate(case.buffers):
        if buffer.memory != memory:
            continue
        own = slice(buffer.address, buffer.address + len(buffer.data))
        shown = "u8"
        for index, shown, tolerance in buffer.approximate:
            found, wanted = (wide(data[own].view(NUMPY[shown])[index]) for data in (got, expected))
            is_close = (np.isnan(found) & np.isnan(wanted)) | (abs(found - wanted) <= tolerance)
            wrong[own].reshape(-1, np.dtype(NUMPY[shown]).itemsize)[index[is_close]] = False
        if wrong[own].any():
            at = np.unique(np.flatnonzero(wrong[own]) // np.dtype(NUMPY[shown]).itemsize)
            found, wanted = (data[own].view(NUMPY[shown])[at[:4]] for data in (got, expected))
            yield f"{case.name}: tensor {number}, {len(at)} {shown} from {at[:4]}: {found}, expected {wanted}"
