# Ahmed, Nguyen and Courville, "An ensemble approach for detecting machine failure from sound"
# (DCASE 2020). The data needs at least two machine types, and labelled test clips for the fuser.
# asd-host run manifests/ensemble.yaml --data DIR --output OUT
data: {root: ../dev_data, layout: dcase}
audio: {rate: 16000}
features:
  mel: {use: logmel}
  shortterm: {use: shortterm}
detectors:
  autoencoder: {use: autoencoder, features: mel, repeats: 3}
  autoencoder-residual: {use: autoencoder, features: mel, repeats: 3, options: {residual: true}}
  linear: {use: classifier.linear, features: mel, repeats: 3}
  resnet: {use: classifier.resnet, features: mel, repeats: 3}
  linear-binary: {use: classifier.linear-binary, features: mel, repeats: 3}
  resnet-binary: {use: classifier.resnet-binary, features: mel, repeats: 3}
  gmm: {use: gmm, features: shortterm}
  shift: {use: phaseshift}
fusion: {use: exponential, tune_on: test}
holdout: false  # As in the paper, every training clip trains.
