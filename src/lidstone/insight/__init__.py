"""Shows why a model answers as it does: explanations, summaries, diagnostics and samples."""
