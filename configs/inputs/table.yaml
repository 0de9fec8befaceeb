# What all methods share on a table.
quick:
  seeds: 5
  search: {seeds: 3, metric: score}
  data: {batch_size: 512}
  trained:
    model: {bins: 32, weight_decay: 1}

null-sampling:
  seeds: 3
  search: {seeds: 3, metric: acc}
  data: {eta: 0}
  trained:
    data: {batch_size: 512}
    model: {hidden: [256]}
    trainer: {max_epochs: -1, max_steps: 2000}
