"""Pure loss functions. Each is a mean over the batch, has static shapes, and stays finite on one group."""
