# A transformer made of convolutions. It first learns to predict a clip's next patches, without
# labels, and its encoder then classifies. docs/models.md lists how it departs from its source.

model:
  family: conv-transformer
  patch_frames: 8
  tile: 4                  # a pixel holds this many frames and bands
  width: 32
  heads: 4
  layers: 2
  hidden: 64               # of the feed-forward blocks
  dense: 128
  dropout: 0.2
  pretrain_epochs: 2       # on the training split alone
