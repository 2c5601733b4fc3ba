# A task-synchronized echo state network (Lukosevicius and Uselis, 2022) over the frames that are
# not silent. Only its readout is fitted, in closed form, so train.epochs and the optimiser do nothing.

model:
  family: tsesn
  silence: 0.25            # drops frames in this lowest share of a clip's range of levels
  step: 1.0                # dt for a gap of one frame
  gaps: linear             # capped at 1 / leak; or saturating, 1 - exp(-dt)
  units: 500
  leak: 0.15
  radius: 0.9              # the reservoir's spectral radius
  input_scale: 0.4
  ridge: 0.0001            # for each frame
  passes: 6                # over the training clips, if train.distort makes each pass differ
