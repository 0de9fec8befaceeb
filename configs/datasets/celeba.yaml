input: images
tables: [table1, null-sampling]

quick:
  data: {shift: 0.03, transfer: [Black_Hair, Mouth_Slightly_Open, Young]}
  tuned:
    fairdisco: {dependence_weight: 320}
    inn: {reversal_weight: 0.1}
    odvae: {entropy_weight: 10}
    fades-plus: {strength: 3}
