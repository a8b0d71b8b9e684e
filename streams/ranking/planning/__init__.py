"""Turns a purpose and its rules into the plan that the kernels follow."""
