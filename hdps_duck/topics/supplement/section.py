"""The section that opens the supplement: the protocol, the code lists and the reporting items."""

from hdps_duck.report.section import Section
from hdps_duck.topics.supplement.code_lists import code_lists, codes
from hdps_duck.topics.supplement.protocol import protocol
from hdps_duck.topics.supplement.reporting_items import reporting_items

SECTION = Section("Protocol and code lists", [protocol, code_lists, codes, reporting_items], last=True)
