# A linear head on a frozen, pretrained encoder: the best start for your own labelled sounds.
#   cry prepare --config pretrained --source YOURS
# It needs the `pretrained` extra. `cry config default` and `cry config linear` explain every key.

extends: custom

extract:
  encoder: openai/whisper-base   # a Hugging Face name or a folder: Whisper, wav2vec 2.0, HuBERT...
  window_seconds: 0.1      # the encoder has its own spectrogram; this one is only for plots
  hop_seconds: 0.1         # each frame of this length has a vote
  frames: 100              # so the encoder reads up to 10 s at once

model:
  family: linear

train:
  refit: true
