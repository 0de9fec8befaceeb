"""Records of runs, their store, selection and intervals. It imports no torch."""
