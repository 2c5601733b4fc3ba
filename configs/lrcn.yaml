# LRCN (Donahue et al., 2015): a CNN embeds each patch of the spectrogram, and an LSTM reads them.

model:
  family: lrcn
  patch_frames: 16
  patch_hop: 4             # frames from one step to the next
  filters: [16, 32, 48, 48, 32]
  dense: 128
  units: 256
  clip_steps: 16           # the LSTM starts afresh after this many
  clip_stride: 8           # between the clips whose probabilities are averaged
  dropout: 0.3

train:
  batch_size: 24
