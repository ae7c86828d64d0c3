"""How long `apply` and `status` take on real vLLM, as ratios to other tools in the same run."""
