"""The machinery under every hot loop: compilation, vector instructions, threads, hashing."""
