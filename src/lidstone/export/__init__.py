"""Programs that give a model's answers without Lidstone, written from one plain form of it."""
