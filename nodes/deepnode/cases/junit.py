"""Results as JUnit XML, for CI systems."""

import re
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from deepnode.cases.results import CaseResult


def _legal(text: str) -> str:
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "?", text)


def junit_xml(suites: Mapping[str, Sequence[CaseResult]]) -> bytes:
    root = Element("testsuites")
    for title, results in suites.items():
        failures = sum(bool(result.faults) for result in results)
        suite = SubElement(root, "testsuite", name=_legal(title), tests=str(len(results)), failures=str(failures))
        for result in results:
            case = SubElement(
                suite, "testcase", classname=_legal(title), name=_legal(result.name), time=f"{result.seconds:.3f}"
            )
            if result.faults:
                SubElement(case, "failure", message=_legal(result.faults[0])).text = _legal("\n".join(result.faults))
            SubElement(case, "system-out").text = _legal("\n".join([result.whole_usage.describe(), *result.notes]))
    return bytes(tostring(root, "utf-8", xml_declaration=True))
