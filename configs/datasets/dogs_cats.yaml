input: images
tables: [table1]
data: {shift: 0.0625}

quick:
  tuned:
    fades: {cmi_weight: 100000}
    ffvae: {tc_weight: 100}
    inn: {reversal_weight: 2}
    fades-plus: {strength: 30}

paper: # The last stage knows the species.
  wide: {dropped_stages: [0, 1, 2]}
  trained:
    model: {dropped_stages: 0}
