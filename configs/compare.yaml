# What `fairbench compare` tries. For tables a method starts from its config for Adult, and for images from its
# config for UTKFace. It then tries each of these values of its fairness weight. fades-plus aims at
# parity unless the goal is EOD.
tables:
  fades: {cmi_weight: [100, 1000]}
  gvae: {inhibition_weight: [10, 300]}
  ffvae: {tc_weight: [1, 30]}
  odvae: {entropy_weight: [1, 10]}
  fairdisco: {dependence_weight: [1, 30]}
  fairfactorvae: {confusion_weight: [30, 1000]}
  inn: {reversal_weight: [0.3, 3]}
  fades-plus: {strength: [8, 50]}
images:
  fades: {cmi_weight: [3000, 30000]}
  gvae: {inhibition_weight: [3000, 30000]}
  ffvae: {tc_weight: [100, 1000]}
  odvae: {entropy_weight: [1, 10]}
  fairdisco: {dependence_weight: [32, 320]}
  fairfactorvae: {confusion_weight: [1000, 10000]}
  inn: {reversal_weight: [0.3, 3]}
  fades-plus: {strength: [10, 50]}
