"""A verdict as JUnit XML, for CI servers."""

from collections import Counter
from xml.etree import ElementTree

from proofs_check.framework.verdict import Verdict
from proofs_check.report.terminal import printable

TAGS = {"violated": "failure", "skipped": "skipped"}
TAGS |= dict.fromkeys(("vacuous", "inconclusive", "error"), "error")


def render(verdict: Verdict, name: str) -> bytes:
    count = Counter(TAGS.get(result.outcome) for result in verdict)
    totals = {"tests": count.total(), "failures": count["failure"], "errors": count["error"]}
    totals["skipped"] = count["skipped"]
    root, name = ElementTree.Element("testsuites"), printable(name)
    suite = ElementTree.SubElement(root, "testsuite", {key: str(n) for key, n in totals.items()}, name=name)
    for result in verdict:
        seconds = f"{result.seconds:.3f}"
        case = ElementTree.SubElement(
            suite, "testcase", classname=name, name=printable(result.id), time=seconds
        )
        if tag := TAGS.get(result.outcome):
            message = printable(f"{result.outcome}: {result.counterexample or result.detail}")
            ElementTree.SubElement(case, tag, message=message).text = printable(str(result))
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml
