"""The files in a profile's folder."""

from perfcast.output.folders import Contents

FORMAT_VERSION = 1
SITES, TIMELINE, CURVES = "sites.parquet", "timeline.parquet", "curves.parquet"
SUMMARY, CALLGRIND, REPORT = "summary.json", "callgrind.out", "report.html"
CONTENTS = Contents("profile", (SITES, TIMELINE, CURVES, SUMMARY, CALLGRIND, REPORT))
