format: 1
task: surefoot/Stand-v0
seed: 0
samples: 50
env:
  rig: rig/servos_1.xml
set:
  policy: mlp
  hidden:
  - 4
  critic:
  - 4
  noise: 0.4
  worlds: 8
  steps: 8
  episode_steps: 150
  epochs: 1
  minibatch: 1024
  discount: 0.95
  gae_lambda: 0.75
  learning_rate: 0.0003
  critic_rate: 0.001
  target_kl: 0.05
  last_kl: 0.2
  clip: 0.3
  value_clip: 0.5
  value_weight: 1.0
  entropy_weight: 0.0
  bound_weight: 0.01
  action_weight: 0.01
  normalise: true
  bfloat16: false
  overlap: false
