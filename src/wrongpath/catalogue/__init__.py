"""What users pick by name or path: machines, mitigations, PoCs, workloads and servers."""
