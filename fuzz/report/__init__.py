"""Reports on campaign folders. Writing one never runs or imports the code under test."""

from regfuzz.fuzz.report.writing import Reports, write_reports

__all__ = ["Reports", "write_reports"]
