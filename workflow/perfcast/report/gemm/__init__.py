"""The GEMM study's part of the report."""
