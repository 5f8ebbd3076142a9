"""Every overload of the table, called from C++ and from Python with the same arguments, issues the same words."""

import itertools

import pytest

import ascsim
from ascsim import asc
from ascsim.findings.python_names import spelled
from ascsim.isa import model
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel import core, enums, functions, launching, records, scalars, tensors

RESULT = 0x0004_0003_0002_3C01
MASK = 2**64 - 1
PROGRAM = """
#include "kernel_operator.h"
using namespace AscendC;
const int OPERANDS[] = {%s}, PARAMS[] = {%s};
template <class T> ASCSIM_API LocalTensor<T> local(uint32_t n) {
    return LocalTensor<T>(ascsim::View{{32 * n, n, 1, ascsim::Memory::UB}});
}
template <class T> ASCSIM_API GlobalTensor<T> global(uint64_t n) {
    GlobalTensor<T> tensor;
    return tensor.SetGlobalBuffer((__gm__ T*)(32 * n)), tensor;
}
ASCSIM_API void show(uint64_t word) { ::fprintf(stdout, " %%lu", word); }
ASCSIM_API int64_t record(ascsim::Op op, const ascsim::Operand* operands, int64_t* params) {
    show(int(op));
    for (int i = 0; i < 2 * OPERANDS[int(op)]; ++i) show(((const uint64_t*)operands)[i]);
    for (int i = 0; i < PARAMS[int(op)]; ++i) show(params[i]);
    return %d;
}
__attribute__((optimize("O0"), no_sanitize("thread"))) void calls() {
%s
}
__global__ __vector__ void all() {
    const ascsim::Api* real = &ascsim::api();
    ascsim::Api recording = *real;
    recording.issue = record, ascsim::known_api = &recording;
    calls();
    ascsim::known_api = real;
}
"""


class Call:
    """One call in both languages. The numbers all differ, and many are too large for their types."""

    def __init__(self, entry, types):
        self.numbers = itertools.count(0x10123, 0x10357)
        self.setup, self.outputs, self.keywords = [], [], {}
        templates = model.arguments(entry.template)
        self.types = dict(zip((t.name for t in templates if t.type == "class"), types, strict=False))
        self.types |= {t.name: self.types["T"] for t in templates if t.suffix == " = T"}
        [form] = functions.overloads_of([entry])
        if dtype := next((p for p in form.templates if p.keyword == "dtype"), None):
            self.keywords["dtype"] = records.SCALAR_TYPES[self.types[dtype.name]]
        given = [self.template(template) for template in templates]
        pairs = [pair for argument in entry.arguments if (pair := self.argument(argument))]
        self.arguments = [python for _, python in pairs if python is not None]
        scope = "::" if entry.is_global else "AscendC::"
        call = f"{scope}{entry.name}{f'<{chr(44).join(given)}>' if given else ''}({', '.join(c for c, _ in pairs)})"
        self.returns_number = self.types.get(entry.returns, entry.returns) in (*records.SCALAR_TYPES, "bool")
        shown = [call] if self.returns_number else []
        shown = "".join(f"show(ascsim::bits({value}));" for value in (*shown, *self.outputs))
        self.cpp = f'{{ {" ".join(self.setup)} {"" if self.returns_number else call}; {shown} ::puts(""); }}'

    def template(self, template):
        if template.type == "class":
            return self.types[template.name]
        if "&" in template.type:
            return template.suffix.removeprefix(" = ")
        cpp, python = ("48", 48) if template.name.endswith("Bit") else self.value(template.type, small=True)
        self.keywords[spelled(template.name)] = python
        return cpp

    def argument(self, argument):
        kind = argument.type.removeprefix("const ").removesuffix("&")
        if argument.type.endswith("&") and not argument.type.startswith("const "):
            if "<" in kind:
                raise NotImplementedError
            self.setup.append(f"{self.types.get(kind, kind)} {argument.name};")
            self.outputs.append(argument.name)
            return argument.name, None
        if not argument.suffix.startswith("["):
            return self.value(kind)
        values = [self.value(kind) for _ in range(int(argument.suffix[1:].partition("]")[0] or 2))]
        element = self.types.get(kind, kind).replace("<T>", f"<{self.types.get('T')}>")
        cast = element if element in records.SCALAR_TYPES else ""
        self.setup.append(f"{element} {argument.name}[] = {{{', '.join(f'{cast}({c})' for c, _ in values)}}};")
        return argument.name, [python for _, python in values]

    def value(self, kind, small=False, element=None):
        number = next(self.numbers)
        base, _, inner = kind.removesuffix(">").removesuffix("*").partition("<")
        inner = element or self.types.get(inner, inner)
        base = element if base == "T" and element else self.types.get(base, base)
        if kind.endswith("*"):
            return f"({base}*){32 * number}", tensors.GlobalAddress(32 * number, records.SCALAR_TYPES[base])
        if base.startswith("Local"):
            answer = (number, 32 * number, 0, 1)
            return f"local<{inner}>({number})", tensors.from_answer(answer, records.SCALAR_TYPES[inner], None, 1)
        if base.startswith("Global"):
            pointer = tensors.GlobalAddress(32 * number, records.SCALAR_TYPES[inner])
            return f"global<{inner}>({number})", asc.GlobalTensor(pointer)
        if base in ARCH.records:
            return self.record(ARCH.records[base], inner)
        if base in enums.ENUMS:
            members = [member for member in enums.ENUMS[base] if member >= 0]
            member = members[0] if base == "SaturationMode" else members[number % len(members)]
            return f"{base}::{member.name}", member
        if base == "bool":
            return str(number % 2 == 0).lower(), number % 2 == 0
        if base not in records.SCALAR_TYPES:
            raise NotImplementedError
        if records.SCALAR_TYPES[base].is_float():
            return f"{base}({number / 1024})", records.SCALAR_TYPES[base](number / 1024)
        return f"{base}({1 if small else number})", 1 if small else number

    def record(self, entry, element):
        name, python = f"record{next(self.numbers)}", records.CLASSES[entry.name]()
        self.setup.append(f"{entry.name}{f'<{element}>' if entry.template else ''} {name};")
        for field in entry.fields:
            length = int(field.suffix[1:-1]) if field.suffix.startswith("[") else 0
            values = [self.value(field.type, element=element or None) for _ in range(length or 1)]
            self.setup += [f"{name}.{field.name}{f'[{i}]' * bool(length)} = {c};" for i, (c, _) in enumerate(values)]
            setattr(python, spelled(field.name), [value for _, value in values] if length else values[0][1])
        return name, python


def from_python(entry, call):
    """The words that the call issues and returns. None stands for a host address."""
    words = []

    def record(op, *given):
        count = len(ARCH.instructions[op].operands)
        padding = [0] * (count + len(ARCH.instructions[op].handler.params) - len(given))
        fields = [(o.address, o.buffer | o.lease << 32 | o.memory << 48 | o.dtype << 56) for o in given[:count]]
        given = (*itertools.chain(*fields), *given[count:])
        words.extend(None if isinstance(word, bytes) else int(word) & MASK for word in (op, *given, *padding))
        return RESULT

    core.current().issue = record
    result = functions.PUBLIC[spelled(entry.name)](*call.arguments, **call.keywords)
    if call.returns_number or call.outputs:
        words += [value.bits() for value in (result if isinstance(result, tuple) else [result])]
    return words


def is_reachable(entry):
    """Python has one function where C++ has two that differ only in their scope, or in what they return."""
    forms = functions.ENTRIES[spelled(entry.name)]
    outputs = [len(functions.overloads_of([form])[0].outputs) for form in (entry, *forms)]
    is_hidden = entry.is_global and any(not f.is_global and f.arguments == entry.arguments for f in forms)
    is_refused = str(entry.steps).startswith("('unsupported(")
    return not is_hidden and not is_refused and outputs[0] == max(outputs)


def test_every_overload_can_be_derived():
    for entries in functions.ENTRIES.values():
        for form in functions.overloads_of(entries):
            assert callable(form.function(form.required(), {}))


def test_both_languages_issue_the_same_words(tmp_path, capfd, monkeypatch):
    # The program prints from the device, and its numbers are meant not to fit.
    monkeypatch.setenv("ASCSIM_DEVICE_RULES", "off")
    compared = []

    def call_all(values):
        for entry in filter(is_reachable, ARCH.functions):
            # The first choice of types that passes the overload's own static_assert.
            for types in (("float", "half", "half", "float"), ("half",) * 4, ("int32_t",) * 4):
                try:
                    call = Call(entry, types)
                    compared.append((call.cpp, from_python(entry, call)))
                    break
                except (NotImplementedError, ascsim.InvalidInput):
                    continue

    launching.launch("all", call_all, 1, {})
    assert len(compared) > 0.95 * len(ARCH.functions)

    counts = zip(*((len(entry.operands), len(entry.handler.params)) for entry in ARCH.instructions), strict=True)
    lists = (", ".join(map(str, column)) for column in counts)
    (tmp_path / "all.asc").write_text(PROGRAM % (*lists, RESULT, "\n".join(cpp for cpp, _ in compared)))
    ascsim.load_kernel(tmp_path / "all.asc")[1]()
    for (cpp, expected), line in zip(compared, capfd.readouterr().out.splitlines(), strict=True):
        words = [int(word) for word in line.split()]
        assert [None if own is None else word for word, own in zip(words, expected, strict=True)] == expected, cpp


@pytest.mark.parametrize("name", sorted(ARCH.records))
def test_a_record_refuses_a_field_that_it_does_not_have(name):
    with pytest.raises(ascsim.InvalidInput, match=f"{name} has no field bogus"):
        getattr(asc, name)(bogus=1)


def test_a_record_narrows_its_fields_and_takes_pyasc_order():
    params = asc.DataCopyParams(1, 65536 + 7, src_gap=3)
    params.dst_stride = scalars.int32(-1)
    assert (params.block_len, params.src_stride, params.src_gap, params.dst_stride) == (7, 3, 3, 65535)
    assert asc.FixpipeParamsV220(16, 16, 16, 16, asc.QuantModes.F322F16).quant_pre is asc.QuantModes.F322F16
    assert asc.LoadData2DParams().repeat_times == 1
