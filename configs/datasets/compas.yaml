input: table
tables: []

quick:
  data: {batch_size: 256}
  trained:
    model: {bins: 4}
    trainer: {max_epochs: -1, max_steps: 500}
