"""The GEMM study of Spillinger et al.: shapes, timings, a selector and its evaluation."""
