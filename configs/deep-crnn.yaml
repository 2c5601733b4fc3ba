# Three convolutions and three bidirectional GRUs, after Adavanne et al. (2017).

model:
  family: deep-crnn
  convolutions:
    - {filters: 128, kernel: 3, pool: 5}
    - {filters: 128, kernel: 3, pool: 2}
    - {filters: 128, kernel: 3, pool: 2}
  cell: gru
  units: 32
  layers: 3
  pool_frames: 65          # each frame takes the maximum over this many around it
  dropout: 0.5
