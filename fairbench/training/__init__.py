"""Training, written once for every method: the optimiser, the schedule, stages, and CUDA graphs."""
