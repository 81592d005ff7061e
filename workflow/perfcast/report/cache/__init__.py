"""The cache study's part of the report, and the parts that the report on one miss table shares."""
