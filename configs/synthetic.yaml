# A small generated corpus for `make demo` and the tests. No baby is in it:
# its classes are pitch contours, and its figures say only that the pipeline works.

download:
  source: synthetic

clean:
  cry_filter: false

augment:
  per_class: 60

extract:
  frames: 100

model:
  convolutions:
    - {filters: 16, kernel: 5, pool: 3}
  units: 32
  bidirectional: true
  attention_width: 16
  dense: 32
  dropout: 0.1

train:
  epochs: 15
  batch_size: 16
  learning_rate: 0.003
  schedule: constant
