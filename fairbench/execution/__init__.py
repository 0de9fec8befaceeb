"""Carries out runs: their identity, folder and trainer; the worker pool; Slurm; wandb."""
