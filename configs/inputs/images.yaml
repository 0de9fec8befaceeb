# What all methods share on photographs.
quick:
  seeds: 3
  search: {seeds: 1, metric: score}
  space: {lr: {min: 0.0005, max: 0.006}, weight_decay: {min: 0.003, max: 0.3}}
  wide:
    backbone: [pooled, conv]
    hidden: [null, [32, 64, 128]]
    kernel_lr: [0.02, null]
    trainer.max_steps: [2400, 4800]
  wide_autoencoders:
    latents: [128, 512]
    decoder_scale: [1, 2]
    pixel_weight: [1, 4, 16]
    squared_share: [0, 1]
  wide_without_y: # With those choices first that suit a reconstruction. Its one block may also be small.
    backbone: [conv, pooled]
    hidden: [[16, 32, 64], null, [32, 64, 128]]
    kernel_lr: [null, 0.02]
    latents: [512, 128, 32]
    decoder_scale: [1, 2]
    pixel_weight: [16, 4, 1]
    squared_share: [1, 0]
    lr: [0.001, 0.003]
    weight_decay: [0, 0.1]
  data: {batch_size: 64}
  trained:
    model: {backbone: pooled, latents: 128, kernel_lr: 0.02, weight_decay: 0.1, beta2: 0.99}
    trainer: {max_epochs: -1, max_steps: 2400}

paper:
  inherits: quick
  large: true
  seeds: 3
  search: {seeds: 1, metric: score}
  space: {lr: {min: 0.0001, max: 0.001}, weight_decay: {min: 0.001, max: 0.1}}
  wide: {dropped_stages: [1, 0, 2], pretrained_lr: [0.001, 0.0002, 0.00003], trainer.max_steps: [600, 1200]}
  wide_without_y: {pretrained_lr: [0.0002, 0.00003, 0.001], pixel_weight: [1, 0.25]}
  data: {batch_size: 128, image_size: 128}
  trained:
    model: {backbone: pretrained, dropped_stages: 1, latents: 512, lr: 0.001, weight_decay: 0.01, beta2: 0.99}
    trainer: {max_epochs: -1, max_steps: 600}
  autoencoders: # With four times the pixels, the loss weights of `quick` then keep their meaning.
    model: {pixel_weight: 0.25, decoder_scale: 0.5}

null-sampling:
  seeds: 3
  search: {seeds: 1, metric: acc}
  space: {lr: {min: 0.0005, max: 0.006}}
  wide: {latents: [256, 384, 128], trainer.max_steps: [1600, 2400]}
  wide_autoencoders: {decoder_scale: [1, 1.5], pixel_weight: [4, 16, 1]}
  data: {eta: 0}
  trained:
    data: {batch_size: 64}
    model: {backbone: conv, hidden: [16, 32, 64], latents: 256, lr: 0.002}
    trainer: {max_epochs: -1, max_steps: 1600}
  autoencoders:
    model: {squared_share: 1}

# For a flow on pixels, at the authors' length. Never tuned, and never trained to the end.
null-sampling/paper:
  large: true
  seeds: 1
  search: {seeds: 1, metric: acc}
  data: {eta: 0, batch_size: 32}
  trainer: {max_epochs: -1, max_steps: 76000}
