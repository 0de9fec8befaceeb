input: small-images
tables: [table2, null-sampling]

quick:
  search: {metric: recovery}
  tuned:
    fairdisco: {dependence_weight: 0.1}
    fairfactorvae: {confusion_weight: 30}
    inn: {reversal_weight: 0.2}
    fades-plus: {kernel_weight: 1000, biased: true}

null-sampling:
  data: &colours {eta: null, sigma: 0}
  tuned:
    inn: {reversal_weight: 0.5}
    cvae: {confusion_weight: 30}
    vfae: {discrepancy_weight: 1000}
    lntl: {reversal_weight: 1}

null-sampling/paper:
  data: *colours
