# The reference cry classifier on donateacry, with uploaders kept apart.
# Every other config is merged over this one, so yours need hold only what differs.

seed: 0                    # of the split, the augmentation and the training

download:
  source: null             # URL, archive, folder, CSV or `synthetic`; null is donateacry

clean:
  sample_rate: 8000        # one bandwidth for every phone; `auto` fits it to the data
  phone: any               # android or ios keeps one of donateacry's two buckets
  min_seconds: 1.0
  silence_db: -60          # a clip below this level is dropped, unless it holds a cry
  cry_filter: true         # false for other sounds; `cry predict` then skips its cry check too
  min_cry_share: 0.3       # of a clip's energy that must lie in cries
  keep: null               # {class: N} keeps N clips: the curated ones, then the loudest

augment:
  protocol: grouped        # `published` splits after augmenting, and so leaks
  split:                   # shares of each class, in whole groups
    validation: 0.15       # for calibration, and early stopping if it is on
    test: 0.2
  per_class: 80            # training clips a class is brought to: N, {class: N}, or null for as is
  max_copies: 6            # of any one clip
  noise: 0.05              # white noise, up to this share of the clip's peak
  shift: 0.2               # up to this share of the clip's length
  speed: 1.3               # up to this many times faster, with the pitch kept

extract:
  encoder: null            # a pretrained model whose embeddings replace the log-mel features
  window: hamming
  window_seconds: 0.04
  hop_seconds: 0.02
  bands: 40
  low_hz: 100              # outside 100 to 3,400 Hz, the two phones' codecs differ most
  high_hz: 3400            # null is half the sample rate
  channels: stereo         # left and right (mono twice), or `delta`: log-mel and its derivative
  normalize: band          # each mel band of a clip by itself, or the whole `file` at once
  frames: 381              # of a window; longer clips take several. `auto` fits it to the data

model:
  family: reference        # the others, such as `cry config lrcn`, have keys of their own
  convolutions:            # pooling is along frequency only
    - {filters: 128, kernel: 5, pool: 3}
  cell: lstm               # or gru
  units: 128
  bidirectional: false
  attention: multiplicative  # additive or none
  attention_width: 32
  causal: false            # whether the attention window ends at its frame
  dense: 64
  dropout: 0.3

train:
  epochs: 12               # `auto` takes about 1,000 steps, in 15 to 80 epochs
  batch_size: 32
  optimizer: adamw         # plain Adam when weight_decay is 0; or muon
  learning_rate: 0.001
  weight_decay: 0
  schedule: cosine         # with a warm-up; or constant
  patience: null           # N stops after N epochs without a lower validation loss; null runs all
  device: auto             # cuda if there is a card, else cpu; or mps
  length_buckets: 1        # more puts clips of like length in a batch, to waste less on padding
  class_weights: true      # every class counts equally in the loss
  label_smoothing: 0
  refit: false             # true trains again after calibrating, with the validation groups added
  distort:                 # of log-mel features, drawn afresh for each clip in each epoch
    crop: 0                # from each end, up to this share
    pad: 0                 # frames of room tone at each end, up to this many
    stretch: 0             # tempo, up to this share
    warp: 0                # along frequency, up to this share
    equalize: 0            # a smooth gain curve, in standard deviations of the features
    noise: 0               # share of clips that get a noise floor
    mask: 0                # a strip of time and one of bands, each up to this share

evaluate:
  resamples: 2000          # of the bootstrap behind each interval

compare:
  folds: 5                 # of whole groups; with fewer groups than this, one fold for each
  repeats: 2               # each assigns the groups to folds anew
  max_folds: null          # stops after this many in all, to save time
  permutations: 2000       # of the test against chance
