input: images
tables: [table1]

quick:
  data: {shift: 0.03, transfer: [race]}
  tuned:
    gvae: {inhibition_weight: 300}
    fairdisco: {dependence_weight: 320}
