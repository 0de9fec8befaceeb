input: table
tables: [table1, null-sampling]

quick:
  tuned:
    fades: {cmi_weight: 3000}
    gvae: {inhibition_weight: 100}
    ffvae: {weight_decay: 0}
    odvae: {entropy_weight: 30}
    fairdisco: {dependence_weight: 1, weight_decay: 0}
    fairfactorvae: {confusion_weight: 100}
    inn: {reversal_weight: 0.1, weight_decay: 0}
    fades-plus: {strength: 7, weight_decay: 0}
    fades-plus-parity: {strength: 100}
    erm: {weight_decay: 3}

null-sampling:
  tuned:
    inn: {reversal_weight: 0.25, flow_noise: 0.7}
    vfae: {discrepancy_weight: 10}
    lntl: {reversal_weight: 0.5, entropy_weight: 1}
