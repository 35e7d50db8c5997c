"""Print how each test in a JUnit file ended, one to a line."""

import sys
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    return next((child.tag for child in case if child.tag in ("skipped", "failure", "error")), "passed")


cases = ElementTree.parse(sys.argv[1]).iter("testcase")
for line in sorted(f"{case.get('name')} {outcome(case)}" for case in cases):
    print(line)
