# The recipe of the bundled cry detector: `cry train-detector`, or `make detector`.

seed: 0
public_data: true          # false trains on your own intervals alone (--audio and --truth)
sample_rate: 8000          # the corpus's bandwidth; every other sound is brought down to it

features:
  window: hann             # unlike Hamming, it leaks no hum or DC offset into the bands
  window_seconds: 0.032
  hop_seconds: 0.02
  bands: 64
  low_hz: 100
  high_hz: 3600

split:                     # shares of each source's uploaders, speakers, cats or recordings
  validation: 0.15         # chooses the epoch and the threshold
  test: 0.15               # gives the figures in the model card

scenes:                    # every training example is mixed afresh
  seconds: 5
  per_epoch: 8000
  cry_share: 0.4
  own_share: 0.5           # of the scenes, when you bring recordings of your own
  negatives:               # relative weights of the sounds that are not cries
    donateacry-corpus: 24  # uploads that the curators dropped: chatter, adults, noise
    household: 24
    animals: 10
    cat-meows: 9
    esc10: 9
    speech: 7
    music: 5
    tones: 6               # generated sirens, alarms, tunes and creaks
    laughter: 7            # voices cut into a laugh's rhythm
    shifted-cries: 2       # cries far below or above any baby's pitch
  cry_speed: [0.82, 1.22]  # changes pitch and tempo together
  other_speed: [0.65, 1.6]
  background_share: 0.4    # scenes with a second, non-cry sound
  background_snr_db: [-2, 22]
  noise_share: 0.55
  noise_snr_db: [-7, 30]
  reverb_share: 0.3
  codec_copies: 5          # GSM, ADPCM, MP3, Opus and Vorbis copies of every sound, cry or not
  equalizer_db: 5

model:
  channels: [16, 24, 32]
  width: 64
  dropout: 0.05

teacher:                   # needs the `pretrained` extra; `public_data: false` goes without
  encoder: openai/whisper-tiny
  lessons: 12000           # sounds whose features the detector learns to guess; 0 for none
  share: 0.45              # of the scenes
  weight: 1.5              # of that guess in the loss

train:
  epochs: 48
  batch_size: 32
  optimizer: muon
  learning_rate: 0.004
  weight_decay: 0.08
  schedule: cosine
  patience: 48             # runs every epoch, and keeps the best
  device: auto

relabel_after: 6           # epochs, after which the model labels the uncurated uploads; or null
false_alarm_share: 0.025   # the default threshold fires on this share of validation non-cries
