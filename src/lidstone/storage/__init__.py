"""A model as a file: its layout, the migrations from older layouts, and safe writing."""
