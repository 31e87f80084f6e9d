"""scikit-learn estimators: thin shells over the core, and the only code that imports it."""
