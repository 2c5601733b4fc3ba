# A general recipe for any labelled sounds: cry prepare --config custom --source YOURS
# `cry config default` explains every key.

clean:
  sample_rate: auto        # the rate that nearly all of the clips reach, 16 kHz at most
  min_seconds: 0.05
  silence_db: -90
  cry_filter: false

augment:
  per_class: null          # keep every clip; the loss balances the classes

extract:
  window: hann
  window_seconds: 0.032
  hop_seconds: 0.016
  low_hz: 50
  high_hz: null
  channels: delta
  normalize: file
  frames: auto

model:
  convolutions:
    - {filters: 32, kernel: 5, pool: 2}
    - {filters: 48, kernel: 3, pool: 2}
    - {filters: 48, kernel: 3, pool: 2}
  units: 64
  bidirectional: true
  dropout: 0.25

train:
  epochs: auto
  optimizer: muon
  learning_rate: 0.004
  weight_decay: 0.2
  length_buckets: 4
  label_smoothing: 0.1
  distort: {crop: 0.15, pad: 12, stretch: 0.2, warp: 0.08, equalize: 0.3, noise: 0.5, mask: 0.15}
