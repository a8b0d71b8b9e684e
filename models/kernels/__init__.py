"""What compiled code stands on: compilation, records, SIMD, bits and random numbers."""
