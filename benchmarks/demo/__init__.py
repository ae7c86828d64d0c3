"""The shipped vLLM patches, with a real model on a CPU."""
