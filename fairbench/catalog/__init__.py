"""What each dataset, method and metric is, and the settings of each pair. It imports no torch."""
