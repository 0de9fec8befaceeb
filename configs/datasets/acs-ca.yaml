input: table
tables: []

quick:
  data: {batch_size: 1024}
  trained:
    trainer: {max_epochs: -1, max_steps: 600}
