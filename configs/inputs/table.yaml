# What all methods share on a table.
quick:
  seeds: 3
  search: {seeds: 3, metric: score}
  space: {lr: {min: 0.001, max: 0.01}, weight_decay: {min: 0.03, max: 3}}
  wide: {hidden: [[128, 64], [256, 128]], bins: [32, 0], trainer.max_epochs: [20, 10]}
  wide_autoencoders: {decoder_scale: [1, 0.5, 2]}
  data: {batch_size: 512}
  trained:
    model: {bins: 32, weight_decay: 1}

null-sampling:
  seeds: 3
  search: {seeds: 3, metric: acc}
  space: {lr: {min: 0.001, max: 0.01}}
  wide: {latents: [32, 8, 16]}
  data: {eta: 0}
  trained:
    data: {batch_size: 512}
    model: {hidden: [256]}
    trainer: {max_epochs: -1, max_steps: 2000}
