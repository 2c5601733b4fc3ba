# The recipe of the bundled cry detector: `cry train-detector`, or `make detector`.

seed: 0
public_data: true          # false trains on your own intervals alone (--audio and --truth)
sets:                      # public non-cries and rooms, beside donateacry; see corpus/pinned/
  [speech-all, commands, emogator, household-all, esc10, animals, vowels, erhu, merry-orks,
   openclonk, cdogs, cdda, soundmonster, voxelibre, freedoom,
   music, macleod, tabletop, helland, superpowers, rooms]
sample_rate: 8000          # the corpus's bandwidth; every other sound is brought down to it

features:
  window: hann             # unlike Hamming, it leaks no hum or DC offset into the bands
  window_seconds: 0.032
  hop_seconds: 0.02
  bands: 64
  low_hz: 100
  high_hz: 3600

split:                     # shares of each set's uploaders, speakers, pieces or objects
  validation: 0.15         # chooses the threshold
  test: 0.15               # gives the figures in the model card

foregrounds:               # clean sounds, made once and kept in memory; the teacher hears these
  count: 48000
  seconds: 5.12
  cry_share: 0.21
  own_share: 0.5           # of each class, when you bring recordings of your own
  others:                  # relative weights of the sounds that are not marked cries
    uploads: 13            # donateacry's other clips, labelled by the network and its teacher
    talk: 5
    children: 8
    laughs: 4
    sobs: 8
    shouts: 7
    murmurs: 4
    screams: 4
    animals: 6
    singing: 4
    household: 11
    music: 7
    tones: 2               # generated sirens, alarms, tunes and creaks
    lively-talk: 6         # speech with swooping pitch and drawn-out vowels, as in play
    babble: 4              # children's speech, higher and slower
    raised-laughs: 9       # adults' laughs at a baby's pitch
    raised-voices: 10      # their other sounds likewise; a non-cry only where the teacher says so
    chopped-cries: 4       # a baby's voice in the rhythm of a real laugh; likewise
    meows: 8               # voices given the arch and the vowels of a cat's call; likewise
    rough-shouts: 6        # shouts drawn out and roughened into screams
    slowed-cries: 3        # cries brought down to an adult's pitch
  cry_speed: [0.85, 1.2]   # changes pitch and tempo together
  other_speed: [0.8, 1.25]
  codec_share: 0.35        # pass through GSM, ADPCM, MP3, Opus or Vorbis, cry or not

scenes:                    # each training example is a foreground in a fresh room and noise
  per_epoch: 32000
  cry_share: 0.3
  hard_share: 0.25         # of the other scenes: those that the network takes most for cries
  background_share: 0.4    # scenes with a second sound, mostly talk or music
  background_snr_db: [-4, 14]
  noise_share: 0.5
  noise_snr_db: [-5, 30]
  reverb_share: 0.4
  equalizer_db: 5
  tempo: [0.8, 1.3]        # changes the tempo alone

model:
  level_past: 64           # levels are relative to the loudest of these frames before and after
  level_ahead: 8
  spectral:                # each halves the bands; `frames` is its kernel's length in time
    - {channels: 32, frames: 4, stride: 2}
    - {channels: 32, frames: 3, stride: 1}
    - {channels: 64, frames: 3, stride: 2}
    - {channels: 96, frames: 3, stride: 1}
  width: 120
  temporal:                # three taps each; a tap that lies ahead delays `listen`
    - {dilation: 1, ahead: 1}
    - {dilation: 2, ahead: 1}
    - {dilation: 4, ahead: 0}
    - {dilation: 6, ahead: 0}
    - {dilation: 2, ahead: 0}
    - {dilation: 1, ahead: 1}
  dropout: 0.05
  sustain: 10              # a score is the mean of this many frames, so a cry must last

gate:                      # a small network on every other frame, which wakes the model; or null
  level_past: 32
  level_ahead: 2
  spectral:
    - {channels: 8, frames: 4, stride: 2}
    - {channels: 16, frames: 3, stride: 1}
  width: 48
  temporal:
    - {dilation: 1, ahead: 1}
    - {dilation: 2, ahead: 0}
    - {dilation: 4, ahead: 0}
  dropout: 0
  sustain: 4

teacher:                   # needs the `verifier` extra; `public_data: false` goes without
  model: yamnet            # or the path of a local copy
  weight: 3                # in the loss, of guessing YAMNet's logits; 0 for no teacher
  blend: 0.5               # the share of a score that is the network's guess at YAMNet's "baby cry"

train:
  epochs: 22
  batch_size: 64
  optimizer: muon
  learning_rate: 0.004
  weight_decay: 0.08
  schedule: cosine
  patience: null
  device: auto

relabel_after: 2           # epochs, after which the network helps to label the uploads; or null
false_bouts_per_hour: 1    # the default threshold allows this many in held-out talk, or your audio
