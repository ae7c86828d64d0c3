"""SGLang's real serving code on a CPU, with a scripted model. Shared by probes and contracts."""
