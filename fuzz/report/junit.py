"""The report as JUnit XML: a suite for each target, with a test for its fuzzing and one for each bug."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from regfuzz.fuzz.report.merging import Bug, Report
from regfuzz.fuzz.report.wording import counted, printable

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    element = ElementTree.SubElement(parent, tag, {key: printable(value) for key, value in attributes.items()})
    element.text = printable(text) or None
    return element


def _add_bug(suite: Element, bug: Bug) -> None:
    """Its name is the bug's identity, which stays from night to night, so that CI can follow it."""
    target, kind, cause = bug.record.identity
    test = _add(suite, "testcase", classname=f"regfuzz.{target}", name=f"{kind}: {cause}" if cause else kind)
    if bug.fails:
        text = "\n\n".join([bug.record.message, *([f"{bug.path}:", bug.evidence.text] if bug.path else [])])
        _add(test, "failure", text, type=bug.record.kind, message=bug.record.message)
    elif bug.status != "fixed":
        _add(test, "skipped", message=f"{bug.status}: {bug.record.message}")


def junit_xml(report: Report) -> str:
    root = Element("testsuites", name="regfuzz", time=f"{report.seconds:.3f}")
    for name in dict.fromkeys([*report.targets, *(bug.record.target for bug in report.bugs)]):
        suite = _add(root, "testsuite", name=name)
        cases = report.targets[name].cases if name in report.targets else 0
        fuzzing = _add(suite, "testcase", classname=f"regfuzz.{name}", name="fuzzing")
        if cases:
            _add(fuzzing, "system-out", f"{counted(cases, 'case')} checked")
        else:
            _add(fuzzing, "skipped", message="no case was checked")
        for bug in report.bugs:
            if bug.record.target == name:
                _add_bug(suite, bug)
    if report.trouble:
        test = _add(_add(root, "testsuite", name="regfuzz"), "testcase", classname="regfuzz", name="campaign")
        _add(test, "error", "\n".join(report.warnings), message=report.trouble)
    for group in root, *root:
        group.attrib |= {key: str(len(list(group.iter(tag)))) for key, tag in _COUNTED.items()}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
