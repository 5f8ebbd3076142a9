"""Each page of `ascsim explain` shows a kernel that has its kind of finding, and a repair that has none."""

import re

import pytest

from ascsim.device.options import Options
from ascsim.report import KINDS, explanations
from ascsim.runner.program import Request, run

PROGRAM = """
#include "harness.h"
#include "kernel_operator.h"
using namespace AscendC;
%s
int main() {
    harness::Device device;
    harness::Buffer<float> x(harness::Pattern(256)), y(harness::Pattern(256));
    example<<<%s, 0, device.stream>>>(x.Data(), y.Data());
    device.Wait();
    y.Download();
}
"""


@pytest.mark.parametrize("broken", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_page(kind, broken, tmp_path, request):
    kernel = explanations.kernel(kind, broken=broken)
    source = tmp_path / "page.asc"
    source.write_text(PROGRAM % (kernel, re.search(r"(\d+) core", kernel)[1]))
    report = run(Request([source], includes=[request.path.with_name("cases")], options=Options(pedantic=True)))
    assert {finding.kind for finding in report.findings} == ({kind} if broken else set())
    assert broken or report.status == "ok"
