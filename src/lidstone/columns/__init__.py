"""Users' data as typed columns: what each column is, and its cells in the form kernels take."""
