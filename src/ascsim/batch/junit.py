"""Results as JUnit XML, which CI services show as tests."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from ascsim.batch.results import Result
from ascsim.report import terminal

_TAGS = {"findings": "failure", "failed": "failure", "invalid": "error", "unsupported": "error"}


def xml_safe(document: str) -> str:
    """XML 1.0 has no way to write these characters, even escaped."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", document)


def render(results: Sequence[Result]) -> str:
    tags = [_TAGS.get(result.status) for result in results]
    counts = {"tests": len(tags), "failures": tags.count("failure"), "errors": tags.count("error"), "skipped": 0}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", {key: str(count) for key, count in counts.items()}, name="ascsim")
    suite.set("time", f"{sum(result.seconds for result in results):.3f}")
    for result, tag in zip(results, tags, strict=True):
        case = ElementTree.SubElement(suite, "testcase", classname="ascsim", name=result.name)
        case.set("time", f"{result.seconds:.3f}")
        if tag:
            problem = ElementTree.SubElement(case, tag, type=result.status, message=result.summary)
            problem.text = terminal.plain(result.report)
        for stream, text in (("system-out", result.stdout), ("system-err", result.stderr)):
            if text:
                ElementTree.SubElement(case, stream).text = text
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml_safe(ElementTree.tostring(root, "unicode"))}\n'
