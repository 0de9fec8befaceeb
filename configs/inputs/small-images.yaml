# What all methods share on images of under 48 px.
quick:
  seeds: 5
  search: {seeds: 1, metric: score}
  space: {lr: {min: 0.001, max: 0.01}, weight_decay: {min: 0.01, max: 0.5}}
  wide: {hidden: [[256, 256], [512, 256]]}
  wide_autoencoders: {pixel_weight: [1, 4, 16], squared_share: [0.25, 0.75], decoder_scale: [1, 2]}
  data: {batch_size: 128}
  trained:
    model: {latents: 8, lr: 0.006, weight_decay: 0.05, beta2: 0.99}
  autoencoders:
    model: {squared_share: 0.25}

null-sampling:
  seeds: 3
  search: {seeds: 1, metric: acc}
  space: {lr: {min: 0.001, max: 0.01}}
  wide: {latents: [24, 32, 16], trainer.max_steps: [4000, 5000]}
  wide_autoencoders: {decoder_scale: [2, 1], pixel_weight: [1, 4]}
  data: {eta: 0}
  trained:
    data: {batch_size: 128}
    model: {backbone: conv, hidden: [16, 32, 64], latents: 24}
    trainer: {max_epochs: -1, max_steps: 2500}
  autoencoders:
    model: {squared_share: 1}

# For a flow on pixels, at the authors' length. Never tuned, and never trained to the end.
null-sampling/paper:
  seeds: 3
  search: {seeds: 1, metric: acc}
  data: {eta: 0}
  trainer: {max_epochs: -1, max_steps: 26000}
