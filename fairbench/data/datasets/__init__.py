"""One built-in dataset a file. Its card gives its source, layout and terms."""
