# A task-synchronized GRU (Lukosevicius and Uselis, 2022) over the frames that are not silent.

model:
  family: tsgru
  convolutions:
    - {filters: 128, kernel: 5, pool: 3}
  silence: 0.25            # drops frames in this lowest share of a clip's range of levels
  step: 1.0                # dt for a gap of one frame
  gaps: saturating         # 1 - exp(-dt); or linear, capped at 1
  units: 128
  dense: 64
  dropout: 0.3
